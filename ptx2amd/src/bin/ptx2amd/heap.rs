//! Has the kernel back the heap with huge pages. Otherwise page faults are a tenth of a short run.

#![cfg_attr(all(target_os = "linux", target_env = "gnu"), expect(unsafe_code, reason = "this is the border to libc"))]

/// Covers the next 30 MiB that the calling thread allocates, which is about all that it needs.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn prepare_once() {
    const BYTES: usize = 30 << 20;
    const PAGE: usize = 1 << 16;
    thread_local!(static IS_PREPARED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

    if IS_PREPARED.replace(true) {
        return;
    }
    // SAFETY: the advice changes no contents, and is for memory that is ours. All of these calls may fail harmlessly.
    unsafe {
        // With these bounds the block comes from the thread's heap, and stays there when it is freed.
        libc::mallopt(libc::M_MMAP_THRESHOLD, (BYTES + PAGE) as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * BYTES as i32);
        let block = libc::malloc(BYTES);
        if !block.is_null() {
            let first_page = block.map_addr(|address| address.next_multiple_of(PAGE));
            libc::madvise(first_page, BYTES - PAGE, libc::MADV_HUGEPAGE);
        }
        libc::free(block);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare_once() {}
