//! Work under a limit on the process's memory, such as `ulimit -v`.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::io::{self, Write};
use std::sync::Once;

/// Less than this is there in any process that has started.
const ALWAYS_THERE: u64 = 64 << 20;

thread_local! {
    /// This thread only asks whether there is memory, and can take no for an answer.
    static IS_ASKING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this process could have so many more bytes.
pub(crate) fn can_allocate(bytes: u64) -> bool {
    // In pieces, because the allocator may hold much of what the system allows.
    const PIECE: u64 = 128 << 20;
    if bytes < ALWAYS_THERE {
        return true;
    }
    let piece = |_| {
        let mut room = Vec::<u8>::new();
        IS_ASKING.set(true);
        let answer = room.try_reserve_exact(PIECE as usize);
        IS_ASKING.set(false);
        answer.ok().map(|()| room)
    };
    std::hint::black_box((0..bytes.div_ceil(PIECE)).map(piece).collect::<Option<Vec<_>>>()).is_some()
}

/// Does parallel `work` on as many threads as have room for `bytes` each, and on one at least.
pub(crate) fn on_threads_with_room<T: Send>(bytes: u64, work: impl FnOnce() -> T + Send) -> T {
    let all = rayon::current_num_threads();
    let mut counts = std::iter::successors(Some(all), |&count| (count > 1).then_some(count / 2));
    let count = counts.find(|&count| can_allocate(bytes.saturating_mul(count as u64))).unwrap_or(1);
    match (count < all).then(|| rayon::ThreadPoolBuilder::new().num_threads(count).build()) {
        Some(Ok(pool)) => pool.install(work),
        _ => work(),
    }
}

/// Starts no more threads than a limit on the address space has room for. It has to come before any parallel work.
#[cfg(unix)]
pub(crate) fn fit_threads_to_limit() {
    use rustix::process::{Resource, getrlimit};

    /// The C library reserves up to 128 MiB for each thread, and its work needs as much again and more.
    const FOR_A_THREAD: u64 = 512 << 20;
    let Some(limit) = getrlimit(Resource::As).current else { return };
    let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok()).filter(|&count| count > 0);
    let wanted = asked.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    let threads = wanted.min(limit.div_ceil(FOR_A_THREAD) as usize);
    // This fails only if the program that calls has started its threads already.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
}

/// An allocator that ends the process with a message and status 2 where Rust would abort it.
pub struct Refusing<A>(pub A);

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        refuse();
    }
    memory
}

#[cold]
fn refuse() {
    const MESSAGE: &str = "error: this input needs more memory than the process may have\n  = help: raise the limit on its \
        memory, name one --strategy, or use a smaller --scale or fewer partitions\n";
    static FIRST: Once = Once::new();
    if !IS_ASKING.get() {
        // Any other thread that runs out waits here until the process has ended.
        FIRST.call_once(|| {
            let _ = io::stderr().write_all(MESSAGE.as_bytes());
            signal_hook::low_level::exit(2);
        });
    }
}

// SAFETY: every call goes to `A` with the caller's own arguments, and its result comes back unchanged.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Refusing<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { self.0.realloc(memory, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { self.0.dealloc(memory, layout) }
    }
}
