// Two pools of seven threads, whose blocks all come through the standard library's collections.
//
// SPDX-License-Identifier: GPL-2.0-or-later
use std::{hint::black_box, mem::forget, thread};

#[inline(never)]
fn build_index() {
    forget(black_box(Vec::<u64>::with_capacity(black_box(12_500))));
}

#[inline(never)]
fn load_names() {
    forget(black_box(black_box("x").repeat(black_box(200_000))));
}

fn main() {
    let mut threads = Vec::new();
    for _ in 0..black_box(7) {
        threads.push(thread::spawn(|| build_index()));
        threads.push(thread::spawn(|| load_names()));
    }
    for each in threads {
        each.join().unwrap();
    }
}
