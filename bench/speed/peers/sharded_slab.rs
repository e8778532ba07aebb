//! Rust's sharded-slab, as a `foreign_peer` (foreign.h). Its guards count references in the slot,
//! so it has no sections and nothing to collect. A worker is the slab itself.

use std::slice;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// As in entity.h.
#[repr(C)]
struct Entity {
    mark: u64,
    x: u32,
    y: u32,
    age: AtomicU32,
    rest: [u32; 11],
}

impl Entity {
    fn at(place: u32) -> Self {
        let mark = u64::from(place) * u64::from(place) + 1;
        Entity { mark, x: place, y: !place, age: AtomicU32::new(0), rest: [0; 11] }
    }

    fn distance(&self) -> u64 {
        let dx = u64::from(self.x.wrapping_sub(1000));
        let dy = u64::from(self.y.wrapping_sub(3000));
        (dx * dx).wrapping_add(dy * dy)
    }
}

/// The default leaves so few bits for the generation that stale keys come back to life in a run.
struct LongGenerations;

impl sharded_slab::Config for LongGenerations {
    const MAX_THREADS: usize = 2048;
    const MAX_PAGES: usize = 21;
}

type Slab = sharded_slab::Slab<Entity, LongGenerations>;

extern "C" fn open(_size: u32, _threads: u32) -> *mut Slab {
    Box::into_raw(Box::new(sharded_slab::Slab::new_with_config::<LongGenerations>()))
}

unsafe extern "C" fn close(slab: *mut Slab) {
    drop(Box::from_raw(slab));
}

extern "C" fn attach(slab: *mut Slab, _thread: u32) -> *mut Slab {
    slab
}

extern "C" fn nothing(_slab: &Slab) {}

unsafe fn sum_over(
    slab: &Slab,
    keys: *const usize,
    count: u32,
    value: impl Fn(&Entity) -> u64,
) -> u64 {
    let found = slice::from_raw_parts(keys, count as usize).iter().filter_map(|&key| slab.get(key));
    found.fold(0, |sum, entity| sum.wrapping_add(value(&entity)))
}

unsafe extern "C" fn read(slab: &Slab, keys: *const usize, count: u32) -> u64 {
    sum_over(slab, keys, count, |entity| entity.mark)
}

unsafe extern "C" fn read_batch(slab: &Slab, keys: *const usize, count: u32) -> u64 {
    sum_over(slab, keys, count, Entity::distance)
}

unsafe extern "C" fn update(slab: &Slab, keys: *const usize, count: u32) -> u64 {
    sum_over(slab, keys, count, |entity| {
        entity.age.store(entity.age.load(Relaxed).wrapping_add(1), Relaxed);
        entity.mark
    })
}

extern "C" fn iterate(slab: &mut Slab) -> u64 {
    slab.unique_iter().fold(0, |sum, entity| sum.wrapping_add(entity.mark))
}

#[inline(always)]
fn spawn_one(slab: &Slab, place: u32) -> usize {
    slab.insert(Entity::at(place)).expect("sharded-slab is full")
}

unsafe extern "C" fn spawn(slab: &Slab, places: *const u32, count: u32, out: *mut usize) {
    for at in 0..count as usize {
        *out.add(at) = spawn_one(slab, *places.add(at));
    }
}

unsafe extern "C" fn kill(slab: &Slab, keys: *const usize, count: u32) -> u32 {
    (0..count as usize).map(|at| u32::from(slab.remove(*keys.add(at)))).sum()
}

unsafe extern "C" fn replace(
    slab: &Slab,
    victims: *const usize,
    places: *const u32,
    count: u32,
    out: *mut usize,
) -> u32 {
    let mut won = 0;
    for at in 0..count as usize {
        won += u32::from(slab.remove(*victims.add(at)));
        *out.add(at) = spawn_one(slab, *places.add(at));
    }
    won
}

type Sum = unsafe extern "C" fn(&Slab, *const usize, u32) -> u64;

#[repr(C)]
struct ForeignPeer {
    open: extern "C" fn(u32, u32) -> *mut Slab,
    close: unsafe extern "C" fn(*mut Slab),
    attach: extern "C" fn(*mut Slab, u32) -> *mut Slab,
    enter: extern "C" fn(&Slab),
    leave: extern "C" fn(&Slab),
    collect: extern "C" fn(&Slab),
    read: Sum,
    read_batch: Sum,
    update: Sum,
    iterate: extern "C" fn(&mut Slab) -> u64,
    spawn: unsafe extern "C" fn(&Slab, *const u32, u32, *mut usize),
    kill: unsafe extern "C" fn(&Slab, *const usize, u32) -> u32,
    replace: unsafe extern "C" fn(&Slab, *const usize, *const u32, u32, *mut usize) -> u32,
}

#[export_name = "sharded_slab_peer"]
static PEER: ForeignPeer = ForeignPeer {
    open,
    close,
    attach,
    enter: nothing,
    leave: nothing,
    collect: nothing,
    read,
    read_batch,
    update,
    iterate,
    spawn,
    kill,
    replace,
};
