//! Finds the reviews in a JSON value: a record, a list inside a wrapper, a platform's comment
//! page, a browser's HAR file, or a data frame written column by column.

use std::borrow::Cow;
use std::io::Cursor;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::frames::{Frame, Frames};
use super::node::{Fields, Node, field};
use super::opens_as_json;
use super::text_keys::TextKeys;
use crate::format::Flow;
use crate::format::text::{HEAD_BYTES, Text, guess_encoding};
use crate::layout::{LIKELY, is_named, is_reply};
use crate::{Cell, Error, Place, Role};

/// The keys under which JD and Tmall list a page's reviews.
const PAGE_LISTS: [&str; 3] = ["comments", "commentInfoList", "rateList"];
/// Pairs of keys that only their reviews have. A page or a HAR file holds many other lists.
const PAGE_KEYS: [[&str; 2]; 4] = [
    ["content", "creationTime"],
    ["commentData", "commentDate"],
    ["rateContent", "rateDate"],
    ["feedback", "feedbackDate"],
];

type Entry<'a> = (Cow<'a, str>, Cell);

pub enum Record<'a> {
    /// Nested objects are flattened to keys such as `afterUserComment.content`.
    Keyed(Vec<Entry<'a>>),
    Listed(Vec<Cell>),
}

pub struct Finder<'a> {
    frame: &'a Frame,
    text_keys: &'a TextKeys,
    emit: &'a mut dyn FnMut(u64, Record) -> Flow,
    /// An offset into the frame and the line it is on, so that lines are counted once.
    cursor: (usize, u64),
    /// Whether the cells of objects may be left empty.
    pub keys_only: bool,
}

impl<'a> Finder<'a> {
    pub fn new(frame: &'a Frame, text_keys: &'a TextKeys, emit: &'a mut dyn FnMut(u64, Record) -> Flow) -> Self {
        Self { frame, text_keys, emit, cursor: (0, frame.place.line), keys_only: false }
    }

    pub fn run(&mut self) -> Flow {
        let (node, fields) = parse(self.frame)?;
        if let Some(entries) = field(&fields, "log").and_then(|log| log.get("entries")) {
            return entries.elements().into_iter().try_for_each(|entry| self.har_entry(entry));
        }
        // `"message": "ok"` beside a list is no review, so only the likelier names count here.
        let has_text = self.has_text(&fields, LIKELY);
        let is_container = node.is_object()
            && !has_text
            && !is_page_review(&fields)
            && ((mentions_page(node.0) && self.pages_in(node, &[])?) || self.search(&fields, &[])?);
        // A platform answers with a page of no reviews when it is asked too often.
        let is_failed_page = || !has_text && (self.frame.in_call || field(&fields, "maxPage").is_some());
        if is_container || (node.is_object() && is_failed_page()) {
            return Ok(());
        }
        self.record(node, fields, &[])
    }

    fn has_text(&self, fields: &Fields, worst_rank: usize) -> bool {
        let is_text = |key: &str, value: Node| value.is_string() || (value.0 == "null" && !PAGE_LISTS.contains(&key));
        fields.iter().any(|(key, value)| is_text(key, *value) && self.text_keys.includes(key, worst_rank))
    }

    fn is_review(&self, node: Node) -> bool {
        let fields = node.fields();
        let nests_text = |(key, value): &(Cow<str>, Node)| !is_reply(key) && self.has_text(&value.fields(), LIKELY);
        self.has_text(&fields, LIKELY + 1) || fields.iter().any(nests_text)
    }

    /// Emits the reviews that lie anywhere inside an object, and says whether it is a container of
    /// reviews at all. `product` holds what the enclosing objects say of the product.
    fn search(&mut self, fields: &Fields, product: &[Entry]) -> Flow<bool> {
        let product = with_product(product, fields);
        if self.data_frame(fields)? {
            return Ok(true);
        }
        let mut found = false;
        for (key, value) in fields.iter().filter(|(key, _)| !is_reply(key)) {
            let elements = value.elements();
            found |= value.is_array() && elements.is_empty() && (PAGE_LISTS.contains(&&**key) || key == "reviews");
            if elements.iter().any(|element| self.is_review(*element)) {
                self.list(elements, &product)?;
                found = true;
            } else {
                for inner in elements.into_iter().chain([*value]).filter(|inner| inner.is_object()) {
                    found |= self.search(&inner.fields(), &product)?;
                }
            }
        }
        Ok(found)
    }

    /// The layouts of pandas' `to_json`, and a plain object of equally long lists.
    fn data_frame(&mut self, fields: &Fields) -> Flow<bool> {
        let line = self.frame.place.line;
        if let (Some(names), Some(data)) = (field(fields, "columns"), field(fields, "data")) {
            let names: Vec<String> =
                names.elements().iter().map(|name| name.to_cell().as_text().into_owned()).collect();
            for row in data.elements() {
                let cells = row.elements().into_iter().map(Node::to_cell);
                (self.emit)(line, Record::Keyed(names.iter().map(Cow::from).zip(cells).collect()))?;
            }
            return Ok(true);
        }
        let is_index = |fields: &Fields| !fields.is_empty() && fields.iter().all(|(key, _)| key.parse::<u64>().is_ok());
        if is_index(fields) && fields.iter().any(|(_, row)| self.is_review(*row)) {
            return self.list(fields.iter().map(|(_, row)| *row).collect(), &[]).map(|()| true);
        }
        let column = |node: Node<'_>| -> Vec<Cell> {
            let indexed = Some(node.fields()).filter(is_index).unwrap_or_default();
            let values = indexed.into_iter().map(|(_, value)| value).chain(node.elements());
            values.take_while(|value| !value.is_object()).map(Node::to_cell).collect()
        };
        let texts = fields.iter().filter(|(key, _)| self.text_keys.includes(key, LIKELY));
        let Some(rows) = texts.map(|(_, node)| column(*node).len()).find(|rows| *rows > 0) else {
            return Ok(false);
        };
        let mut columns: Vec<_> = fields.iter().map(|(key, node)| (key, column(*node).into_iter())).collect();
        columns.retain(|(_, cells)| cells.len() == rows);
        for _ in 0..rows {
            let record = columns.iter_mut().map(|(key, cells)| ((*key).clone(), cells.next().into()));
            (self.emit)(line, Record::Keyed(record.collect()))?;
        }
        Ok(true)
    }

    fn list(&mut self, reviews: Vec<Node>, product: &[Entry]) -> Flow {
        reviews.into_iter().try_for_each(|review| self.record(review, review.fields(), product))
    }

    fn record(&mut self, node: Node, fields: Fields, product: &[Entry]) -> Flow {
        let record = if node.is_array() {
            Record::Listed(node.elements().into_iter().map(Node::to_cell).collect())
        } else if node.is_object() {
            let from_page = is_page_review(&fields);
            let mut cells = Vec::with_capacity(product.len() + fields.len());
            cells.extend_from_slice(product);
            let cell = |value: Node| if self.keys_only { Cell::Empty } else { value.to_cell() };
            flatten("", fields, from_page, &mut |key, value| cells.push((key, cell(value))));
            Record::Keyed(cells)
        } else {
            Record::Keyed([product, &[("text".into(), node.to_cell())]].concat())
        };
        let line = self.line_of(node);
        (self.emit)(line, record)
    }

    /// Reads one response, if it is a comment page.
    fn har_entry(&mut self, entry: Node) -> Flow {
        let content = entry.get("response").and_then(|response| response.get("content"));
        let content = content.map(Node::fields).unwrap_or_default();
        let Some(body) = field(&content, "text").and_then(Node::string) else {
            return Ok(());
        };
        let body = match field(&content, "encoding").and_then(Node::string).as_deref() {
            Some("base64") => BASE64_STANDARD.decode(&*body).unwrap_or_default(),
            _ => body.into_owned().into_bytes(),
        };
        let head = &body[..body.len().min(HEAD_BYTES as usize)];
        let lossy = String::from_utf8_lossy(&body);
        if !(opens_as_json(&lossy) && mentions_page(&lossy)) {
            return Ok(());
        }
        let line = self.line_of(entry);
        let name = format!("{}, the response at line {line}", self.frame.place.file);
        let mut frames = Frames::new(Text::new(name.into(), Box::new(Cursor::new(&body)), guess_encoding(head)));
        let text_keys = self.text_keys;
        while let Some(frame) = frames.next_frame()? {
            let mut emit = |_, record: Record| (self.emit)(line, record);
            Finder::new(&frame, text_keys, &mut emit).pages_in(parse(&frame)?.0, &[])?;
        }
        Ok(())
    }

    /// Emits the reviews of the comment pages inside `node`, and says whether there were any.
    fn pages_in(&mut self, node: Node, product: &[Entry]) -> Flow<bool> {
        let is_list = |list: &Node| list.elements().iter().any(|review| is_page_review(&review.fields()));
        let fields = node.fields();
        let product = with_product(product, &fields);
        // A page lists some of its reviews a second time, as the top five and the like.
        let mut lists = PAGE_LISTS.iter().filter_map(|key| field(&fields, key)).chain([node]);
        if let Some(list) = lists.find(is_list) {
            return self.list(list.elements(), &product).map(|()| true);
        }
        let values = fields.iter().filter(|(key, _)| !is_reply(key)).map(|(_, value)| *value);
        let mut found = false;
        for inner in values.chain(node.elements()).filter(|inner| inner.is_object() || inner.is_array()) {
            found |= self.pages_in(inner, &product)?;
        }
        Ok(found)
    }

    fn line_of(&mut self, node: Node) -> u64 {
        let offset = node.0.as_ptr().addr() - self.frame.json.as_ptr().addr();
        let (from, line) = self.cursor;
        if let Some(passed) = self.frame.json.get(from..offset) {
            self.cursor = (offset, line + memchr::memchr_iter(b'\n', passed.as_bytes()).count() as u64);
        }
        self.cursor.1
    }
}

fn parse(frame: &Frame) -> crate::Result<(Node<'_>, Fields<'_>)> {
    Node::parse(&frame.json).map_err(|error| {
        let cause = error.to_string();
        // A line break inside a string is reported at the start of the next line.
        let lines = error.line().saturating_sub(if error.column() == 0 { 2 } else { 1 });
        Error::Json {
            place: Place { line: frame.place.line + lines as u64, ..frame.place.clone() },
            cause: cause.split(" at line ").next().unwrap_or(&cause).to_owned(),
        }
    })
}

fn mentions_page(json: &str) -> bool {
    PAGE_KEYS.iter().any(|pair| pair.iter().all(|key| json.contains(key)))
}

fn is_page_review(fields: &Fields) -> bool {
    let has_pair = |pair: &[&str; 2]| pair.iter().all(|key| field(fields, key).is_some());
    PAGE_KEYS.iter().any(has_pair) || field(fields, "commentInfo").is_some()
}

/// Adds what an object says of the product to what the objects around it said.
fn with_product<'a>(outer: &[Entry<'a>], fields: &Fields<'a>) -> Vec<Entry<'a>> {
    let plain = fields.iter().filter(|(_, value)| !value.is_array() && !value.is_object());
    let own = plain.filter(|(key, _)| is_named(key, Role::Product));
    outer.iter().cloned().chain(own.map(|(key, value)| (key.clone(), value.to_cell()))).collect()
}

fn flatten<'a>(prefix: &str, fields: Fields<'a>, drop_replies: bool, add: &mut impl FnMut(Cow<'a, str>, Node)) {
    for (key, value) in fields.into_iter().filter(|(key, _)| !(drop_replies && is_reply(key))) {
        let key = if prefix.is_empty() { key } else { format!("{prefix}.{key}").into() };
        // A long key above many fields would be copied into each of them.
        if value.is_object() && key.len() < 200 {
            flatten(&key, value.fields(), drop_replies, add);
        } else {
            add(key, value);
        }
    }
}
