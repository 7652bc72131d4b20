// SPDX-License-Identifier: GPL-2.0-only
#![no_std]

pub mod engine {
    #[inline(always)]
    fn spark(target: *mut u32) {
        unsafe { core::ptr::write_volatile(target, 7) }
    }

    #[inline(never)]
    pub fn ignite(target: *mut u32) {
        spark(target)
    }
}
