//! As much of an HTTP server as one page needs: a thread and a connection for each request.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

const MAX_CONNECTIONS: usize = 64;
const MAX_HEAD: usize = 32 << 10;
const MAX_BODY: usize = 4 << 20;
/// For a whole request to arrive, and for each part of the answer to leave.
const PATIENCE: Duration = Duration::from_secs(10);

/// Even if a module's text were ever taken for markup, it could run nothing and load nothing.
const HEADERS: &str = "Connection: close\r\nCache-Control: no-store\r\nReferrer-Policy: no-referrer\r\n\
    X-Content-Type-Options: nosniff\r\nCross-Origin-Resource-Policy: same-origin\r\n\
    Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n";

pub(super) struct Request {
    pub method: String,
    /// With its query.
    pub target: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers
            .iter()
            .filter(move |(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim())
    }
}

pub(super) struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub body: String,
}

impl Response {
    pub fn json(status: u16, body: &Json) -> Self {
        Self { status, content_type: "application/json", body: body.to_string() }
    }

    pub fn error(status: u16, message: impl AsRef<str>) -> Self {
        Self::json(status, &json!({ "error": message.as_ref() }))
    }
}

pub(super) struct Server {
    address: SocketAddr,
    is_over: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(
        listener: TcpListener,
        answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (address, is_over, answer) =
            (listener.local_addr()?, Arc::new(AtomicBool::new(false)), Arc::new(answer));
        let flag = is_over.clone();
        let accept = move || {
            for stream in listener.incoming().take_while(|_| !flag.load(Ordering::SeqCst)) {
                match stream {
                    Ok(stream) if Arc::strong_count(&answer) <= MAX_CONNECTIONS => {
                        let (answer, thread) =
                            (answer.clone(), thread::Builder::new().name("wardian-request".into()));
                        // Handlers may run on it, which need as much stack as on the game's own threads.
                        let _ =
                            thread.stack_size(crate::reload::STACK).spawn(move || serve(stream, &*answer));
                    }
                    Ok(_) => {}
                    // The process may be out of descriptors for a while.
                    Err(_) => thread::sleep(Duration::from_millis(50)),
                }
            }
        };
        let thread = thread::Builder::new().name("wardian-inspector".into()).spawn(accept)?;
        Ok(Self { address, is_over, thread: Some(thread) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::SeqCst);
        // Only a connection wakes the thread, and the port is free once that has ended.
        if TcpStream::connect_timeout(&self.address, PATIENCE).is_ok() {
            let _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

/// A connection that fails from some moment on, however the bytes trickle in.
struct Timed<'a>(&'a TcpStream, Instant);

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.set_read_timeout(Some(
            self.1.checked_duration_since(Instant::now()).ok_or(io::ErrorKind::TimedOut)?,
        ))?;
        self.0.read(buffer)
    }
}

fn serve(mut stream: TcpStream, answer: &dyn Fn(&Request) -> Response) -> io::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    let Response { status, content_type, body } =
        read(Timed(&stream, deadline))?.map_or_else(|refusal| refusal, |it| answer(&it));
    let (reason, length) = (if status == 200 { "OK" } else { "Refused" }, body.len());
    let head = format!(
        "HTTP/1.1 {status} {reason}\r\nContent-Type: {content_type}; charset=utf-8\r\nContent-Length: {length}\r\n"
    );
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.write_all([&head, HEADERS, "\r\n", &body].concat().as_bytes())?;
    // Closing with bytes unread could lose the answer.
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut Timed(&stream, deadline), &mut io::sink()).map(drop)
}

fn read(mut stream: impl Read) -> io::Result<Result<Request, Response>> {
    let (mut bytes, mut chunk) = (Vec::new(), [0; 4096]);
    let mut request = loop {
        match stream.read(&mut chunk)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => bytes.extend_from_slice(&chunk[..count]),
        }
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut head = httparse::Request::new(&mut headers);
        match head.parse(&bytes) {
            Ok(httparse::Status::Complete(length)) => {
                let headers =
                    head.headers.iter().map(|it| (it.name.into(), String::from_utf8_lossy(it.value).into()));
                let [method, target] = [head.method, head.path].map(|it| it.unwrap_or_default().into());
                break Request { method, target, headers: headers.collect(), body: bytes[length..].into() };
            }
            Ok(httparse::Status::Partial) if bytes.len() < MAX_HEAD => {}
            Ok(_) => {
                return Ok(Err(Response::error(
                    431,
                    format!("the headers pass the limit of {MAX_HEAD} bytes"),
                )));
            }
            Err(why) => return Ok(Err(Response::error(400, format!("this is no HTTP request: {why}")))),
        }
    };
    let length = match request.headers("content-length").next().map_or(Ok(0), str::parse) {
        Ok(length @ ..=MAX_BODY) if request.headers("transfer-encoding").next().is_none() => length,
        Ok(..=MAX_BODY) | Err(_) => {
            return Ok(Err(Response::error(411, "expected a number in `Content-Length`")));
        }
        Ok(_) => {
            return Ok(Err(Response::error(413, format!("the body passes the limit of {MAX_BODY} bytes"))));
        }
    };
    stream.take(length.saturating_sub(request.body.len()) as u64).read_to_end(&mut request.body)?;
    if request.body.len() < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    request.body.truncate(length);
    Ok(Ok(request))
}
