//! Who may ask. Any web page that the user has open can send requests to this machine.

use std::collections::HashMap;
use std::net::IpAddr;

use percent_encoding::percent_decode_str;

use super::http::{Request, Response};
use super::{Desk, api, page};

pub(super) fn answer(desk: &Desk, request: &Request) -> Response {
    // A stranger's name that resolves to this machine would make their page one of our origin.
    let hosts = Vec::from_iter(request.headers("host"));
    let Some(host) = hosts.first().filter(|host| hosts.len() == 1 && is_loopback(host)) else {
        return Response::error(403, "expected `localhost` or a loopback address in `Host`");
    };
    if request.headers("origin").any(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Response::error(403, "requests from other pages are refused");
    }
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let query: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let segments =
        Vec::from_iter(path.split('/').skip(1).map(|it| percent_decode_str(it).decode_utf8_lossy()));
    let segments = Vec::from_iter(segments.iter().map(|segment| &**segment));

    // A script's imports carry neither a header nor a query.
    let in_path = if let ["page", token, _] = segments[..] { Some(token) } else { None };
    let bearers = request.headers("authorization").filter_map(|value| value.strip_prefix("Bearer "));
    if !bearers
        .chain(in_path)
        .chain(query.get("token").map(String::as_str))
        .any(|it| are_equal(it, &desk.token))
    {
        return Response::error(
            401,
            "the token is missing or wrong; open the address that the game printed, with its `?token=`",
        );
    }
    let found = match (&*request.method, &segments[..]) {
        ("GET", [""]) => Some(page::index(&desk.token)),
        ("GET", ["page", _, file]) => page::file(file),
        (_, ["api", route @ ..]) => api::answer(desk, request, route, &query),
        _ => None,
    };
    found.unwrap_or_else(|| Response::error(404, "there is no such route for this method"))
}

/// With any port, since a tunnel may have another.
fn is_loopback(host: &str) -> bool {
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// How long it takes says nothing of where they differ.
fn are_equal(a: &str, b: &str) -> bool {
    a.len() == b.len()
        && a.bytes().zip(b.bytes()).fold(0, |all, (a, b)| std::hint::black_box(all | (a ^ b))) == 0
}
