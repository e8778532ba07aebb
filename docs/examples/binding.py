"""entreg from Python, through ctypes. Usage: python3 binding.py [path to libentreg.so]

Every inline call is exported, so a binding needs no C of its own. A configuration goes to a
_sized call with its size; a binding may leave out trailing fields, which take their defaults.
"""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p, sizeof
from typing import Any, Callable


class PoolConfig(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("tag", c_uint32),
        ("capacity", c_uint32),
        ("payload_size", c_size_t),
    ]


class Section(ctypes.Structure):
    _fields_ = [("worker", c_void_p), ("serial_", c_uint64)]


class Ship(ctypes.Structure):
    _fields_ = [("health", c_uint32)]


library = ctypes.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libentreg.so.2")


def bind(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return ctypes.CFUNCTYPE(result, *arguments)((f"entreg_{name}", library))


create = bind("create", c_int, c_void_p, c_void_p)
pool_create = bind("pool_create_sized", c_int, c_void_p, POINTER(PoolConfig), c_size_t, c_void_p)
attach = bind("attach", c_int, c_void_p, c_char_p, c_void_p)
spawn = bind("spawn", c_int, c_void_p, c_void_p, POINTER(Ship), POINTER(c_uint64))
kill = bind("kill", c_int, c_void_p, c_uint64)
enter = bind("enter", Section, c_void_p)
resolve = bind("resolve", POINTER(Ship), Section, c_void_p, c_uint64)
leave = bind("leave", None, Section)
explain = bind("explain", c_size_t, c_void_p, c_uint64, c_char_p, c_size_t)
detach = bind("detach", c_int, c_void_p)
destroy = bind("destroy", c_int, c_void_p)
status_text = bind("status_text", c_char_p, c_int)


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(status_text(status).decode())


world, ships, worker, ship = c_void_p(), c_void_p(), c_void_p(), c_uint64()
check(create(None, byref(world)))
config = PoolConfig(name=b"ships", payload_size=sizeof(Ship))
check(pool_create(world, config, sizeof(config), byref(ships)))
check(attach(world, b"python", byref(worker)))
check(spawn(worker, ships, Ship(health=100), ship))

section = enter(worker)
health = resolve(section, ships, ship).contents.health
check(kill(worker, ship))
still_resolves = bool(resolve(section, ships, ship))
leave(section)

sentence = ctypes.create_string_buffer(512)
explain(world, ship, sentence, sizeof(sentence))
print(sentence.value.decode())

check(detach(worker))
check(destroy(world))
sys.exit(0 if health == 100 and not still_resolves else 1)
