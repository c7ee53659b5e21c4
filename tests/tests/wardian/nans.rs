//! Cross-platform mode.

use crate::DT;
use crate::wat::{SAY, Wat, said};

#[test]
fn cross_platform_mode_gives_every_computed_nan_the_same_bits() {
    // The operands come from memory, so that the compiler cannot fold them.
    let module = Wat::new("floats").items(SAY).system(
        "(i64.store (i32.const 16) (i64.const 0xfff8_0000_0000_1234))
         (call $say (i64.reinterpret_f64 (f64.add (f64.load (i32.const 16)) (f64.const 1))))
         (call $say (i64.reinterpret_f64 (f64.div (f64.load (i32.const 0)) (f64.load (i32.const 8)))))
         (call $say (i64.extend_i32_u (i32x4.extract_lane 0
             (f32x4.sqrt (f32x4.sub (v128.load (i32.const 0)) (v128.const f32x4 1 1 1 1))))))",
    );
    // Both are alive at once, so they would share their code if the mode were not part of its key.
    let mut hosts = [false, true].map(|mode| module.builder().cross_platform(mode).build().unwrap());
    let [own, canonical] = hosts.each_mut().map(|host| said(host.tick(DT)));
    assert_eq!(canonical, [0x7ff8_0000_0000_0000, 0x7ff8_0000_0000_0000, 0x7fc0_0000]);
    if cfg!(target_arch = "x86_64") {
        assert_eq!(own, [0xfff8_0000_0000_1234, 0xfff8_0000_0000_0000, 0xffc0_0000]);
    }
}
