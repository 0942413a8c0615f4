//! Connections: accepting them, timing them out, and letting them finish.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures_util::future::{Either, select};
use haoping::Model;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot, watch};
use tokio::task::JoinHandle;
use tokio_io_timeout::TimeoutWriter;

use crate::guard::Guard;
use crate::limits::CONNECTIONS;
use crate::{Config, Error, routes};

/// Reading and writing HTTP is a small part of a request's work.
const CORES_PER_HTTP_THREAD: usize = 4;
const HEADER_BYTES: usize = 64 * 1024;
const LINGER: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Checked settings and a port, had before any time is spent on a model.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    runtime: Runtime,
    guard: Guard,
    config: Config,
}

/// A running server. Dropping it cuts its connections; [`stop`](Self::stop) lets them finish.
pub struct Server {
    address: SocketAddr,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<()>,
    runtime: Runtime,
}

impl Listener {
    pub fn bind(config: Config) -> Result<Self, Error> {
        let failed = |cause| Error::Listen { host: config.host.clone(), port: config.port, cause };
        let mut addresses = (config.host.trim_matches(['[', ']']), config.port).to_socket_addrs().map_err(failed)?;
        let wanted = addresses.next().ok_or_else(|| failed(io::ErrorKind::AddrNotAvailable.into()))?;
        let guard = Guard::new(&config, wanted.ip())?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        runtime.worker_threads(cores.div_ceil(CORES_PER_HTTP_THREAD)).thread_name("haoping-http").enable_all();
        let runtime = runtime.build().map_err(Error::Threads)?;
        let socket = runtime.block_on(async { listen(wanted) }).map_err(failed)?;
        Ok(Self { address: socket.local_addr().map_err(failed)?, socket, runtime, guard, config })
    }

    /// Takes the same model loaded twice, so that small requests and large ones each have threads of their own.
    pub fn start(self, models: [Model; 2]) -> Result<Server, Error> {
        let Self { socket, address, runtime, guard, config } = self;
        let timeout = config.timeout;
        let router = routes::router(config, guard, models)?;
        let (stop, stopped) = oneshot::channel();
        let serving = runtime.spawn(serve(socket, router, timeout, stopped));
        Ok(Server { address, stop, serving, runtime })
    }
}

impl Server {
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Takes no more connections, and returns once every request that has begun is answered.
    pub fn stop(self) {
        drop(self.stop);
        self.runtime.block_on(self.serving).expect("accepting connections does not panic");
    }
}

/// The usual backlog of 128 would drop some of a burst of clients, for a second each.
fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // A restart may then take the port at once. On Windows the option would let two servers share it.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(CONNECTIONS as u32)
}

async fn serve(socket: TcpListener, router: Router, timeout: Duration, mut stopped: oneshot::Receiver<()>) {
    // Each connection holds a receiver, on which it is told to finish.
    let (connections, room) = (watch::Sender::new(()), Arc::new(Semaphore::new(CONNECTIONS)));
    while let Either::Right(((stream, place), _)) = select(&mut stopped, pin!(accept(&socket, &room))).await {
        let conversation = converse(stream, router.clone(), timeout, connections.subscribe());
        tokio::spawn(async move {
            // A connection that fails is its client's affair.
            let _ = conversation.await;
            drop(place);
        });
    }
    drop(socket);
    connections.send_replace(());
    connections.closed().await;
}

async fn accept(socket: &TcpListener, room: &Arc<Semaphore>) -> (TcpStream, OwnedSemaphorePermit) {
    let place = room.clone().acquire_owned().await.expect("the semaphore is never closed");
    loop {
        match socket.accept().await {
            Ok((stream, _)) => return (stream, place),
            // Out of file descriptors, most likely, until some connection ends.
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}

async fn converse(
    mut stream: TcpStream,
    router: Router,
    timeout: Duration,
    mut finish: watch::Receiver<()>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut impatient = TimeoutWriter::new(&mut stream);
    impatient.set_timeout(Some(timeout));
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(timeout)
        .max_buf_size(HEADER_BYTES)
        .serve_connection(TokioIo::new(Box::pin(impatient)), TowerToHyperService::new(router));
    let outcome = match select(&mut connection, pin!(finish.changed())).await {
        Either::Left((outcome, _)) => outcome,
        Either::Right((_, connection)) => {
            Pin::new(&mut *connection).graceful_shutdown();
            connection.await
        }
    };
    drop((connection, finish));
    outcome.map_err(io::Error::other)?;
    // Closing with part of a refused body unread would reset the connection, and the client would lose the refusal.
    stream.shutdown().await?;
    tokio::time::timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await??;
    Ok(())
}
