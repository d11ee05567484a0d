//! Denormal floats take a slow path through the processor, and a GAN's gradients are full of them.

/// Makes the current thread treat denormal floats as zero from now on.
pub fn flush_denormals() {
    #[cfg(target_arch = "x86_64")]
    {
        const FLUSH_RESULTS_AND_INPUTS: u32 = 1 << 15 | 1 << 6;
        let mut control = 0_u32;
        // SAFETY: every x86-64 processor has both bits, and the only memory touched is `control`.
        unsafe {
            std::arch::asm!(
                "stmxcsr [{control}]",
                "or dword ptr [{control}], {bits}",
                "ldmxcsr [{control}]",
                control = in(reg) &raw mut control,
                bits = const FLUSH_RESULTS_AND_INPUTS,
                options(nostack),
            );
        }
    }
    #[cfg(target_arch = "aarch64")]
    {
        const FLUSH: u64 = 1 << 24;
        // SAFETY: user code may write the floating-point control register, and no memory is touched.
        unsafe {
            std::arch::asm!(
                "mrs {control}, fpcr",
                "orr {control}, {control}, {bit}",
                "msr fpcr, {control}",
                control = out(reg) _,
                bit = in(reg) FLUSH,
                options(nostack, nomem),
            );
        }
    }
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use std::hint::black_box;

    #[test]
    fn only_the_calling_thread_flushes() {
        let denormal = || (black_box(f32::MIN_POSITIVE) / 2.0).to_bits();
        let flushed = std::thread::spawn(move || {
            super::flush_denormals();
            denormal()
        });
        assert_eq!(flushed.join().unwrap(), 0);
        assert_ne!(denormal(), 0);
    }
}
