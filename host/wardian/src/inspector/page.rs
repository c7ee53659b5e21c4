//! The page's files, which the binary carries.

use super::http::Response;

macro_rules! files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: [(&str, &str); 13] = files!(
    "style.css" "main.js" "api.js" "dom.js" "format.js" "plot.js" "entities.js" "entity.js" "map.js"
    "modules.js" "schedule.js" "events.js" "prefabs.js"
);

pub(super) fn index(token: &str) -> Response {
    Response {
        status: 200,
        content_type: "text/html",
        body: include_str!("page/index.html").replace("TOKEN", token),
    }
}

pub(super) fn file(name: &str) -> Option<Response> {
    let (_, text) = FILES.iter().find(|(known, _)| *known == name)?;
    let content_type = if name.ends_with(".css") { "text/css" } else { "text/javascript" };
    Some(Response { status: 200, content_type, body: (*text).into() })
}
