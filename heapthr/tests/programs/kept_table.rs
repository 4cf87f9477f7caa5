// A hash table points into the middle of its block, so all that it holds is possibly lost.
use std::{collections::HashMap, sync::Mutex};

static TABLE: Mutex<Option<HashMap<u32, Vec<u8>>>> = Mutex::new(None);

fn main() {
    let mut guard = TABLE.lock().unwrap();
    let table = guard.get_or_insert_with(HashMap::new);
    for key in 0..100 {
        table.insert(key, vec![1; 10_000]);
    }
}
