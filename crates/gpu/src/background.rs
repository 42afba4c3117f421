//! Slow calls into the driver, made while other work goes on.

use std::sync::{Mutex, OnceLock};
use std::thread::JoinHandle;

/// A value that another thread is making. Dropping it waits too, since the program must not end under the driver's feet.
pub struct Background<T> {
    thread: Mutex<Option<JoinHandle<T>>>,
    value: OnceLock<T>,
}

impl<T> Background<T> {
    pub fn spawn(make: impl FnOnce() -> T + Send + 'static) -> Self
    where
        T: Send + 'static,
    {
        Self { thread: Mutex::new(Some(std::thread::spawn(make))), value: OnceLock::new() }
    }

    pub fn wait(&self) -> &T {
        self.value.get_or_init(|| self.join().expect("the thread does not panic"))
    }

    pub fn into_inner(mut self) -> T {
        self.wait();
        self.value.take().expect("it has been waited for")
    }

    fn join(&self) -> Option<T> {
        self.thread.lock().ok()?.take()?.join().ok()
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.join();
    }
}

#[test]
fn the_work_is_done_once_and_is_always_waited_for() {
    let answer = Background::spawn(|| vec![42]);
    assert!(std::ptr::eq(answer.wait(), answer.wait()));
    assert_eq!(answer.into_inner(), [42]);

    let (sender, receiver) = std::sync::mpsc::channel();
    drop(Background::spawn(move || sender.send("done")));
    assert_eq!(receiver.try_recv(), Ok("done"));
}
