// Two named threads each keep one vector.
//
// SPDX-License-Identifier: GPL-2.0-or-later
#[inline(never)]
fn keep(size: usize) -> &'static mut [u8] {
    Vec::leak(vec![1u8; size])
}

fn main() {
    for (name, size) in [("small", 100_000), ("large", 3_000_000)] {
        let builder = std::thread::Builder::new().name(name.to_string());
        let thread = builder.spawn(move || keep(size)).unwrap();
        println!("{}", thread.join().unwrap().len());
    }
}
