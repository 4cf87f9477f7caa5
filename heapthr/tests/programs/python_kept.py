"""One attribute among thousands of instances keeps ten megabytes."""

import os


class Model:
    def __init__(self):
        self.history = []


MODEL = Model()  # instance
others = [Model() for _ in range(1000)]
MODEL.history = []  # list
for _ in range(1000):
    MODEL.history.append(bytes(10_000))
others += [Model() for _ in range(1000)]
os._exit(0)
