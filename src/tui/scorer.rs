//! The thread that turns finished runs into rows, while the list and the curves go on.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::Message;
use super::state::Update;
use crate::experiment::{Entry, Workspace};
use crate::report::{Chain, InputChecker, InputContext, Results};
use crate::runs::Scan;

/// A change to a corpus or a checkpoint changes no run, so inputs are polled.
const MIN_INPUT_CHECK_INTERVAL: Duration = Duration::from_secs(3);
/// The interval is at least this multiple of a check's duration, which bounds its share of a core.
const INPUT_CHECK_INTERVAL_FACTOR: u32 = 100;

struct Request {
    catalog: Arc<[Entry]>,
    scan: Arc<Scan>,
}

pub struct Scorer(Sender<Request>);

impl Scorer {
    pub fn start(workspace: Workspace, messages: Sender<Message>) -> Self {
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || serve_requests(&workspace, &requests, &messages));
        Self(sender)
    }

    pub fn score(&self, catalog: Arc<[Entry]>, scan: Arc<Scan>) {
        self.0.send(Request { catalog, scan }).ok();
    }
}

/// Sends the rows of each request before it checks their inputs, and again if the check changes them.
fn serve_requests(workspace: &Workspace, requests: &Receiver<Request>, messages: &Sender<Message>) {
    let mut results = Results::default();
    let mut checker = InputChecker::default();
    let Ok(mut request) = requests.recv() else { return };
    send_rows(&mut results, &request, messages);
    let mut checker_expiry = Instant::now();
    loop {
        let check_start = Instant::now();
        let has_expired = check_start >= checker_expiry;
        if has_expired {
            checker = InputChecker::default();
        }
        let context = InputContext { workspace, catalog: &request.catalog, scan: &request.scan, progress: &|_, _| () };
        let have_inputs_changed = results.check_inputs(&mut checker, context, &[]);
        if has_expired {
            let interval = (check_start.elapsed() * INPUT_CHECK_INTERVAL_FACTOR).max(MIN_INPUT_CHECK_INTERVAL);
            checker_expiry = Instant::now() + interval;
        }
        if have_inputs_changed {
            send_rows(&mut results, &request, messages);
        }
        match requests.recv_timeout(checker_expiry.saturating_duration_since(Instant::now())) {
            Ok(oldest) => {
                request = requests.try_iter().last().unwrap_or(oldest);
                send_rows(&mut results, &request, messages);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

fn send_rows(results: &mut Results, Request { catalog, scan }: &Request, messages: &Sender<Message>) {
    let send = |update| drop(messages.send(Message::Update(update)));
    let rows = results.rows(catalog, scan, &[]);
    send(Update::Results(rows.clone()));
    send(Update::Chains(Chain::all(results, &rows, catalog, scan)));
}
