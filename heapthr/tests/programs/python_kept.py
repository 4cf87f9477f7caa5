"""One attribute among thousands of instances keeps ten megabytes."""

import os
import struct
import sys


class Model:
    def __init__(self):
        self.history = []


MODEL = Model()  # instance
others = [Model() for _ in range(1000)]
MODEL.history = []  # list
for _ in range(1000):
    MODEL.history.append(bytes(10_000))
# Numbers that happen to point into the blocks, and lie nearer to a root.
sys.numbers = struct.pack("1000P", *(id(item) + 5000 for item in MODEL.history))
others += [Model() for _ in range(1000)]
# These die at once, but stay on Python's free lists, near a root, and still point to the list.
len({"key": MODEL.history})
len((None, MODEL.history, None, None, None, None, None, None, None, None, None))
os._exit(0)
