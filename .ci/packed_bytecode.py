"""Lets Windows CPython import its libraries from one file, because Wine is slow to open hundreds.

Run as a script, it packs them and installs itself as `sitecustomize`. It then acts where PACKED_BYTECODE is set.
The order of `sys.path` holds, and a module that is not in the pack is looked for as usual.
"""

import marshal
import mmap
import os
import sys
from _frozen_importlib_external import FileFinder, SourceFileLoader, _get_supported_file_loaders

LIBRARY = os.path.join(sys.base_prefix, "Lib")
PACK = os.path.join(sys.base_prefix, "bytecode.pack")
NOT_WORTH_IT = {"__pycache__", "idlelib", "lib2to3", "pip", "test", "tests", "tkinter", "turtledemo"}


def pack():
    """Writes where the index begins, each module's code, and the index: its file and its place, by its stem."""
    index = {}
    with open(f"{PACK}.new", "wb") as packed:
        packed.seek(8)
        for folder, inner, names in os.walk(LIBRARY):
            inner[:] = set(inner) - NOT_WORTH_IT
            for file in (os.path.join(folder, name) for name in names if name.endswith(".py")):
                start = packed.tell()
                marshal.dump(SourceFileLoader("", file).get_code(""), packed)
                index[file.removesuffix(".py").removesuffix("\\__init__")] = file, start, packed.tell()
        start = packed.tell()
        marshal.dump(index, packed)
        packed.seek(0)
        packed.write(start.to_bytes(8))
    os.replace(packed.name, PACK)


def use_pack():
    with open(PACK, "rb") as file:
        packed = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    index = marshal.loads(packed[int.from_bytes(packed[:8]) :])

    class Loader(SourceFileLoader):
        def get_code(self, name):
            _, start, end = index[self.path.removesuffix(".py").removesuffix("\\__init__")]
            return marshal.loads(packed[start:end])

    class Finder(FileFinder):
        def find_spec(self, name, target=None):
            stem = os.path.join(self.path, name.rpartition(".")[2])
            if stem not in index:
                return super().find_spec(name, target)
            file = index[stem][0]
            return self._get_spec(Loader, name, file, [stem] if file.endswith("\\__init__.py") else None, target)

    def finder_for(folder):
        if not (folder == LIBRARY or folder in index or (folder in sys.path and folder.startswith(LIBRARY))):
            raise ImportError
        return Finder(folder, *_get_supported_file_loaders())

    sys.path_hooks.insert(0, finder_for)
    for folder in [folder for folder in sys.path_importer_cache if folder.startswith(LIBRARY)]:
        del sys.path_importer_cache[folder]


if __name__ == "__main__":
    import shutil

    shutil.copyfile(__file__, os.path.join(LIBRARY, "sitecustomize.py"))
    pack()
elif os.environ.get("PACKED_BYTECODE"):
    use_pack()
