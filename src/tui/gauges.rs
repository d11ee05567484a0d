//! The load and memory of this host's GPUs, in the header.

use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use itertools::{Itertools, chain};
use ratatui::text::{Line, Span, Text};

use super::Message;
use super::state::{State, Update};
use super::theme::Ink;
use crate::compute::nvidia::{self, Gpu, Memory};

const LOOK_EVERY: Duration = Duration::from_secs(2);

/// On a thread of its own, since a driver can take seconds to answer. Without a driver it ends at once.
pub fn watch(messages: Sender<Message>) {
    thread::spawn(move || {
        let (Ok(driver), visible, mut last) = (nvidia::Driver::load(), nvidia::visible_devices(), Vec::new()) else {
            return;
        };
        loop {
            let all = driver.list_gpus(visible.as_deref()).unwrap_or_default();
            let gpus = nvidia::allowed(&all, visible.as_deref(), None).into_iter().cloned().collect_vec();
            if gpus != last && messages.send(Message::Update(Update::Gpus(gpus.clone()))).is_err() {
                return;
            }
            last = gpus;
            thread::sleep(LOOK_EVERY);
        }
    });
}

/// Beside `tabs` if they fit, and otherwise below, in brief.
pub fn header(state: &State, tabs: Line<'static>, width: u16) -> Text<'static> {
    let gauges = |is_brief| {
        let style = |gpu: &Gpu| state.theme.ink(if gpu.is_free() { Ink::Good } else { Ink::Dim });
        state.gpus.iter().map(move |gpu| Span::styled(gauge(gpu, is_brief), style(gpu)))
    };
    let full = Line::from_iter(gauges(false));
    if let Some(gap) = usize::from(width).checked_sub(tabs.width() + full.width() + 1) {
        return Line::from_iter(chain!(tabs, [Span::raw(" ".repeat(gap))], full)).into();
    }
    let gauges = gauges(full.width() > width.into()).collect_vec();
    let abreast = usize::from(width) / gauges.iter().map(Span::width).max().unwrap_or(1);
    chain!([tabs], gauges.chunks(abreast.max(1)).map(|line| Line::from(line.to_vec()))).collect()
}

/// Of one width whatever the figures, so that the screen holds still.
fn gauge(gpu: &Gpu, is_brief: bool) -> String {
    let gibibytes = |bytes: u64| bytes as f64 / f64::from(1 << 30);
    let memory = gpu.memory.map(|Memory { used, total }| {
        let (used, total) = (gibibytes(used), format!("{:.0}", gibibytes(total)));
        if is_brief {
            format!(" {used:0$.0}/{total}G", total.len())
        } else {
            format!(" {used:0$.1}/{total} GiB", total.len() + 2)
        }
    });
    let load = gpu.load.map_or(format!("{:>4}", "–"), |load| format!("{load:3}%"));
    format!("  {} {load}{}", gpu.compute(), memory.unwrap_or_default())
}
