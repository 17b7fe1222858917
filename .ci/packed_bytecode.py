"""Lets Windows CPython import from a few packs, because Wine is slow to open hundreds of files.

`packed_bytecode.py PACK FOLDER` packs a folder that will not change. As `sitecustomize`, it uses the packs that
PACKED_BYTECODE lists. The order of `sys.path` holds, and what is not packed is looked for as usual.
"""

import marshal
import mmap
import os
import sys
from _frozen_importlib_external import FileFinder, SourceFileLoader, _get_supported_file_loaders

NOT_WORTH_IT = {"__pycache__", "idlelib", "lib2to3", "pip", "test", "tests", "tkinter", "turtledemo"}


def pack(target, top):
    """Writes where the index begins, each module's code, and the index. That has a listing for each folder, from the
    name to import to its file and its place in the pack, or to None for what Python must load by itself.
    """
    index = {}
    with open(target, "wb") as packed:
        packed.seek(8)
        for folder, inner, names in os.walk(os.path.abspath(top)):
            index[folder] = dict.fromkeys(name.partition(".")[0] for name in inner + names)
            inner[:] = set(inner) - NOT_WORTH_IT
            for file in (os.path.join(folder, name) for name in names if name.endswith(".py")):
                start = packed.tell()
                marshal.dump(SourceFileLoader("", file).get_code(""), packed)
                above, name = os.path.split(file.removesuffix(".py").removesuffix("\\__init__"))
                index.get(above, {})[name] = file, start, packed.tell()
        start = packed.tell()
        marshal.dump({folder: marshal.dumps(listing) for folder, listing in index.items()}, packed)
        packed.seek(0)
        packed.write(start.to_bytes(8))


class Loader(SourceFileLoader):
    def get_code(self, name):
        return marshal.loads(self.code)


class Finder(FileFinder):
    def __init__(self, folder, listing, packed):
        super().__init__(folder, *_get_supported_file_loaders())
        self.listing, self.packed = listing, packed

    def find_spec(self, name, target=None):
        if (last := name.rpartition(".")[2]) not in self.listing:
            return None
        if not self.listing[last]:
            return super().find_spec(name, target)
        file, start, end = self.listing[last]
        inside = [os.path.dirname(file)] if file.endswith("\\__init__.py") else None
        spec = self._get_spec(Loader, name, file, inside, target)
        spec.loader.code = memoryview(self.packed)[start:end]
        return spec


def use(pack):
    with open(pack, "rb") as file:
        packed = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    index = marshal.loads(packed[int.from_bytes(packed[:8]) :])

    def finder_for(folder):
        if folder not in index:
            raise ImportError
        return Finder(folder, marshal.loads(index[folder]), packed)

    sys.path_hooks.insert(0, finder_for)
    for folder in index.keys() & sys.path_importer_cache.keys():
        del sys.path_importer_cache[folder]


if __name__ == "__main__":
    pack(*sys.argv[1:])
else:
    for each in filter(None, os.environ.get("PACKED_BYTECODE", "").split(";")):
        use(each)
