//! JSON parsed one level at a time. Unlike `serde_json::Value` it keeps the order of keys and
//! every digit of a long id, and it copies nothing until a value is wanted.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::Cell;

pub type Fields<'a> = Vec<(Cow<'a, str>, Node<'a>)>;

/// The source text of one valid value.
#[derive(Clone, Copy)]
pub struct Node<'a>(pub &'a str);

impl<'a> Node<'a> {
    /// With its [`fields`](Self::fields), which one reading of an object both checks and finds.
    pub fn parse(json: &'a str) -> serde_json::Result<(Self, Fields<'a>)> {
        let parser = &mut serde_json::Deserializer::from_str(json);
        match Self(json).is_object().then(|| parser.deserialize_map(FieldsVisitor)) {
            Some(Ok(fields)) if parser.end().is_ok() => Ok((Self(json), fields)),
            _ => serde_json::from_str(json).map(|node: Self| (node, node.fields())),
        }
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// An object's fields; none for any other value.
    pub fn fields(self) -> Fields<'a> {
        let parser = &mut serde_json::Deserializer::from_str(self.0);
        let fields = self.is_object().then(|| parser.deserialize_map(FieldsVisitor).ok());
        fields.flatten().unwrap_or_default()
    }

    /// An array's elements; none for any other value.
    pub fn elements(self) -> Vec<Self> {
        let elements = self.is_array().then(|| serde_json::from_str(self.0).ok());
        elements.flatten().unwrap_or_default()
    }

    pub fn get(self, key: &str) -> Option<Self> {
        field(&self.fields(), key)
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        let inside = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if memchr::memchr(b'\\', inside.as_bytes()).is_none() {
            return Some(inside.into());
        }
        let lossy = |_| serde_json::from_str(self.0).map(|Lossy(text)| text);
        serde_json::from_str::<String>(self.0).or_else(lossy).ok().map(Into::into)
    }

    pub fn to_cell(self) -> Cell {
        let is_decimal = || self.0.contains(['.', 'e', 'E']);
        match self.0 {
            "null" | "[]" | "{}" => Cell::Empty,
            "true" | "false" => Cell::Bool(self.0 == "true"),
            _ if self.is_string() => self.string().map(Cow::into_owned).into(),
            text => match (text.parse(), text.parse()) {
                (Ok(integer), _) => Cell::Integer(integer),
                (_, Ok(number)) if is_decimal() => Cell::Number(number),
                _ => text.into(),
            },
        }
    }
}

pub fn field<'a>(fields: &Fields<'a>, key: &str) -> Option<Node<'a>> {
    fields.iter().find(|(name, _)| name == key).map(|(_, value)| *value)
}

impl<'de> Deserialize<'de> for Node<'de> {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(parser).map(|raw| Self(raw.get()))
    }
}

struct FieldsVisitor;

impl<'de> Visitor<'de> for FieldsVisitor {
    type Value = Fields<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::with_capacity(16);
        while let Some((key, value)) = map.next_entry::<Node, _>()? {
            fields.push((key.string().unwrap_or_default(), value));
        }
        Ok(fields)
    }
}

/// A string that may hold half an emoji, as JavaScript leaves when it shortens a review.
struct Lossy(String);

impl<'de> Deserialize<'de> for Lossy {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_bytes(Lossy(String::new()))
    }
}

impl Visitor<'_> for Lossy {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(String::from_utf8_lossy(bytes).into_owned()))
    }
}
