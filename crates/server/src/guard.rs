//! Who is let in.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use subtle::ConstantTimeEq;

use crate::failure::{Failure, Kind};
use crate::{Access, Config, Error};

pub struct Guard {
    on_loopback: bool,
    key: Option<String>,
    allowed_hosts: Vec<String>,
}

impl Guard {
    pub fn new(config: &Config, address: IpAddr) -> Result<Self, Error> {
        let on_loopback = address.to_canonical().is_loopback();
        let key = match &config.access {
            Access::ThisMachine if !on_loopback => return Err(Error::NeedsKey { address }),
            Access::ThisMachine | Access::Anyone => None,
            Access::Key(key) if !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()) => Some(key.clone()),
            Access::Key(_) => return Err(Error::UnusableKey),
        };
        let bare = |name: &String| {
            let bare = host_name(name.as_bytes()).filter(|host| host.eq_ignore_ascii_case(name));
            bare.ok_or_else(|| Error::NotAHostName { name: name.clone() })
        };
        Ok(Self { on_loopback, key, allowed_hosts: config.allowed_hosts.iter().map(bare).collect::<Result<_, _>>()? })
    }

    /// Keeps other sites' pages from using the server through a visitor's browser. Such a page shows in `Origin`,
    /// or in `Host` if it has pointed its own name at 127.0.0.1.
    pub fn check_site(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let [host, origin] = [header::HOST, header::ORIGIN].map(|name| Some(headers.get(name)?.as_bytes()));
        let is_allowed = |authority: &[u8]| host_name(authority).is_some_and(|name| self.allowed_hosts.contains(&name));
        let refuse = |name| {
            Err(Kind::Forbidden.because(format!(
                "the {name} header names another site; behind a proxy, start the server with --allow-host NAME"
            )))
        };
        if self.on_loopback && host.is_some_and(|host| !is_loopback(host) && !is_allowed(host)) {
            return refuse("Host");
        }
        let is_ours = |origin: &[u8]| {
            let site = origin.strip_prefix(b"http://").or_else(|| origin.strip_prefix(b"https://"));
            site.is_some_and(|site| host.is_some_and(|host| host.eq_ignore_ascii_case(site)) || is_allowed(site))
        };
        if origin.is_some_and(|origin| !is_ours(origin)) { refuse("Origin") } else { Ok(()) }
    }

    pub fn check_key(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let Some(key) = &self.key else { return Ok(()) };
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let fits = |(scheme, given): (&str, &str)| {
            scheme.eq_ignore_ascii_case("bearer") && given.trim().as_bytes().ct_eq(key.as_bytes()).into()
        };
        if given.is_some_and(fits) {
            return Ok(());
        }
        Err(Kind::Unauthorized.because("the API key is missing or wrong; send the header Authorization: Bearer KEY"))
    }
}

/// Without its port, which a tunnel may change.
fn host_name(authority: &[u8]) -> Option<String> {
    Some(Authority::try_from(authority).ok()?.host().to_ascii_lowercase())
}

fn is_loopback(authority: &[u8]) -> bool {
    host_name(authority).is_some_and(|name| {
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name == "localhost" || address.is_ok_and(|address| address.to_canonical().is_loopback())
    })
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    fn on_every_address(access: Access) -> Result<Guard, Error> {
        Guard::new(&Config { access, ..Config::default() }, Ipv4Addr::UNSPECIFIED.into())
    }

    #[test]
    fn an_address_that_others_can_reach_needs_a_key_or_a_waiver() {
        assert!(matches!(on_every_address(Access::ThisMachine), Err(Error::NeedsKey { .. })));
        for key in ["", "two words", "密钥"] {
            assert!(matches!(on_every_address(Access::Key(key.into())), Err(Error::UnusableKey)));
        }
        let no_key = HeaderMap::new();
        assert!(on_every_address(Access::Key("k".into())).unwrap().check_key(&no_key).is_err());
        assert!(on_every_address(Access::Anyone).unwrap().check_key(&no_key).is_ok());
    }

    #[test]
    fn there_any_host_is_let_in_but_only_its_own_pages() {
        let guard = on_every_address(Access::Anyone).unwrap();
        let admits = |origin| {
            let headers = [(header::HOST, "shop.test:8080"), (header::ORIGIN, origin)];
            guard.check_site(&headers.into_iter().map(|(name, value)| (name, value.parse().unwrap())).collect()).is_ok()
        };
        assert_eq!(["http://shop.test:8080", "http://other.test:8080"].map(admits), [true, false]);
    }
}
