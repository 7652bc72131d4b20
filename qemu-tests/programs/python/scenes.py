# SPDX-License-Identifier: GPL-2.0-only
"""Plays the scenes that its arguments name. At each getppid() it prints its own traceback."""

import json
import os
import sys
import threading
import time
import traceback

TURN = threading.Lock()


def tell(_, frame):
    stack = traceback.walk_stack(frame)
    frames = [(f.f_code.co_qualname, f.f_code.co_filename, line) for f, line in stack]
    os.write(1, json.dumps(frames).encode() + b"\n")


def mark(*_):
    with TURN:
        tell(os.getppid(), sys._getframe())
    return 0


def descend(depth):
    if depth == 0:
        return mark()
    return descend(
        depth - 1,
    )


class Shape:
    def __init__(self, marks):
        if marks:
            mark()

    @property
    def area(self):
        return [mark() for _ in range(1)]

    def __del__(self):
        pass


class Doomed:
    def __del__(self):
        mark()


def calls():
    descend(3)
    # Enough rounds for the interpreter to specialise the call.
    for number in range(100):
        shape = Shape(number == 99)
    shape.area
    (lambda: Doomed())()


def callbacks():
    import ctypes

    def compare(*_):
        return sorted([1], key=mark)[0]

    pair = (ctypes.c_int * 2)()
    ctypes.CDLL(None).qsort(pair, 2, 4, ctypes.CFUNCTYPE(ctypes.c_int)(compare))


def generators():
    def inner():
        try:
            yield mark()
        except KeyError:
            yield mark()

    def outer():
        yield from inner()

    for _ in outer():
        pass
    chain = outer()
    next(chain)
    chain.throw(KeyError())
    sum(mark() for _ in range(2))


def tasks():
    import asyncio

    async def leaf():
        await asyncio.sleep(0)
        mark()

    async def branch():
        await leaf()

    async def root():
        await asyncio.gather(branch(), branch())

    asyncio.run(root())


def threads():
    together = threading.Barrier(4)

    def work(depth):
        together.wait()
        descend(depth)

    crowd = [threading.Thread(target=work, args=(depth,)) for depth in range(3)]
    for thread in crowd:
        thread.start()
    work(5)
    for thread in crowd:
        thread.join()


def imports():
    with open("guest_module.py", "w") as file:
        file.write("import __main__\n\n__main__.mark()\n")
    sys.path.insert(0, os.getcwd())
    __import__("guest_module")


def freed_code():
    """Each function takes the address of the last, from which it differs in one thing."""
    for number in range(60):
        name, file, gap = f"f{number // 3 % 10}", f"<{(number + 1) // 3 % 10}>", (number + 2) // 3
        source = f"def {name}():\n" + "\n" * (gap % 10) + f"    mark()\n{name}()"
        scope = {"mark": mark}
        exec(compile(source, file, "exec"), scope)
        scope.clear()


def odd_names():
    class Path(str):
        pass

    def plain():
        mark()

    for name in ("größe", "размер", "🐍", "_Z3foov"):
        code = plain.__code__.replace(co_qualname=name, co_filename=Path(f"/{name}.py"))
        type(plain)(code, globals())()
    exec(compile("x = 1\n" * 900 + "\n" * 70_000 + "mark()", "<long>", "exec"), {"mark": mark})


def deep():
    descend(800)


def forks():
    if os.fork() == 0:
        descend(2)
        os._exit(0)
    os.wait()
    mark()


def signals():
    import signal

    signal.signal(signal.SIGUSR1, mark)
    signal.raise_signal(signal.SIGUSR1)


def waits():
    """Until its input ends."""
    mark(print("waiting", file=sys.stderr, flush=True), os.read(0, 1))


def hands_over():
    reader, writer = os.pipe()

    def take():
        os.read(reader, 1)

    thread = threading.Thread(target=take)
    thread.start()
    call = f"/proc/self/task/{thread.native_id}/syscall"
    while open(call).read().split()[1:4:2] != [hex(reader), "0x1"]:
        time.sleep(0.01)
    os.write(writer, b"x")
    thread.join()


def dawdles():
    time.sleep(0.25)


def leaks():
    import ctypes

    for _ in range(3):
        ctypes.CDLL(None).malloc(54321)


def corrupts():
    """For a moment, the name of its own code object is a pointer to nowhere."""
    import ctypes

    code = corrupts.__code__
    words = (ctypes.c_size_t * 20).from_address(id(code))
    index = max(at for at, word in enumerate(words) if word == id(code.co_qualname))
    for word in (words[index], 1 << 40, words[index]):
        words[index] = word
        os.getppid()


def spin_lazily(count):
    yield from range(count)


def spin_in_key(count):
    return sum(spin_lazily(count))


class Spinner:
    def __init__(self, rounds):
        self.order = sorted(range(rounds), key=spin_in_key)


def spin():
    Spinner(4)


def spins():
    """Until there is input."""
    import select

    print("spinning", flush=True)
    while not select.select([0], [], [], 0)[0]:
        for _ in range(1000):
            spin()


if __name__ == "__main__":
    for scene in sys.argv[1:]:
        globals()[scene]()
