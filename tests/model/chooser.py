"""Makes up the first tree, operations for actor.py, and the host's edits."""
import os
import random
import shutil

from actor import noise

# Few names, so that operations collide.
NAMES = ["a", "b", "c", "d", "e", "f", "with space", "\udcff", "n" * 255]
SIZES = [0, 1, 7, 100, 4095, 4096, 4097, 20_000, 65_536, 140_000]
LARGE = 5_000_000
LONG_AGO = 1_000_000_000 * 10**9
# The owner can always read, so that the tree can be compared and copied.
FILE_MODES = [0o644, 0o644, 0o600, 0o755, 0o444]
FOLDER_MODES = [0o755, 0o755, 0o700, 0o775, 0o555]
KEEP_SIZE, PUNCH_HOLE, ZERO_RANGE = 1, 2, 16


def save(path, data, mode="wb"):
    with open(path, mode) as file:
        file.write(data)


class Chooser:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.files, self.folders, self.others = [], [""], []
        self.host_names = 0

    def plant(self, root):
        pick = self.random
        for name in pick.sample(NAMES, 3):
            self.folders.append(name + "/")
        for _ in range(4):
            self.folders.append(pick.choice(self.folders) + pick.choice(NAMES) + "/")
        for folder in self.folders:
            os.makedirs(f"{root}/{folder}", exist_ok=True)
        for number in range(30):
            path = f"{root}/{pick.choice(self.folders)}{pick.choice(NAMES)}"
            if os.path.lexists(path):
                continue
            if self.files and number % 7 == 0:
                os.link(pick.choice(self.files), path)
            elif self.files and number % 11 == 0:
                os.symlink("nowhere", path)
            else:
                save(path, noise(number, pick.choice(SIZES) if self.files else LARGE))
                self.files.append(path)
        for folder, folders, files in os.walk(root):
            for name in folders + files:
                os.utime(f"{folder}/{name}", ns=(LONG_AGO, LONG_AGO), follow_symlinks=False)

    def look_at(self, root):
        self.files, self.folders, self.others = [], [""], []
        for folder in self.folders:
            for entry in sorted(os.scandir(f"{root}/{folder}"), key=lambda entry: entry.name):
                if entry.is_dir(follow_symlinks=False):
                    self.folders.append(folder + entry.name + "/")
                else:
                    (self.files if entry.is_file(follow_symlinks=False) else self.others).append(folder + entry.name)

    def name(self):
        """A path that may or may not exist."""
        shallow = [folder for folder in self.folders if folder.count("/") < 4]
        return self.random.choice(shallow) + self.random.choice(NAMES)

    def among(self, paths):
        return self.random.choice(paths).rstrip("/") if paths and self.random.random() < 0.9 else self.name()

    def file(self):
        return self.among(self.files)

    def folder(self):
        return self.among(self.folders[1:])

    def anything(self):
        return self.among(self.files + self.others + self.folders[1:])

    def size(self):
        return self.random.choice(SIZES)

    def offset(self):
        return self.random.randrange(LARGE) if self.random.random() < 0.05 else self.size()

    def descriptor_action(self):
        pick, span = self.random, [self.offset(), self.size() or 1]
        return pick.choice(4 * [["write", *span, pick.getrandbits(30)]] + [
            ["read", *span],
            ["write_mapped", *span, pick.getrandbits(30)],
            ["copy_range", self.file(), self.size(), *span],
            ["allocate", pick.choice([0, KEEP_SIZE | PUNCH_HOLE, ZERO_RANGE]), *span],
            ["truncate", self.offset()],
            ["fstat"],
        ])

    def single_change(self):
        """An operation that is one request, and so either happened before a kill or did not."""
        pick = self.random
        return pick.choice([
            ["on_path", self.name(), os.O_WRONLY | os.O_CREAT, "nothing"],
            ["on_path", self.file(), os.O_WRONLY, "write", 0, 100, pick.getrandbits(30)],
            ["on_path", self.file(), os.O_WRONLY, "truncate", self.size()],
            ["on_path", pick.choice(self.files or ["."]), os.O_RDONLY, "chmod",
             pick.choice(FILE_MODES) if self.files else 0o755],
            ["mkdir", self.name(), 0o755],
            ["rmdir", self.folder()],
            ["unlink", self.anything()],
            ["symlink", self.name(), pick.choice(["nowhere", "nowhere/else"])],
            ["link", self.anything(), self.name()],
            ["rename", self.anything(), self.name(), pick.choice([0, 0, 1])],
            ["rename", self.anything(), self.anything(), pick.choice([0, 2])],
        ])

    def operation(self):
        pick = self.random
        if pick.random() < 0.4:
            return self.single_change()
        flags = pick.choice([os.O_RDWR, os.O_RDWR, os.O_RDWR | os.O_TRUNC, os.O_WRONLY | os.O_APPEND])
        creation = os.O_RDWR | os.O_CREAT | pick.choice([0, os.O_EXCL, os.O_TRUNC])
        return pick.choice(4 * [["on_path", self.file(), flags, *self.descriptor_action()]] + [
            ["on_path", self.name(), creation, "write", 0, self.size(), pick.getrandbits(30)],
            ["on_path", self.name(), creation, *self.descriptor_action()],
            ["hold", pick.randrange(3), self.file(), flags],
            ["on_held", pick.randrange(3), *self.descriptor_action()],
            ["on_held", pick.randrange(3), *self.descriptor_action()],
            ["on_path", self.folder(), os.O_DIRECTORY, "chmod", pick.choice(FOLDER_MODES)],
            ["utime", self.anything(), LONG_AGO + pick.getrandbits(50)],
            ["mkfifo", self.name()] if pick.random() < 0.2 else ["lstat", self.anything()],
            ["list", self.folder()],
        ])

    def host_edit(self, files, folders):
        """Returns words for the log, and a function that makes the edit under a root."""
        pick = self.random
        self.host_names += 1
        new = f"{pick.choice(folders)}host{self.host_names}"
        data = noise(pick.getrandbits(30), self.size() + 1)
        file = pick.choice(files) if files else None

        def add_folder(root):
            os.mkdir(f"{root}/{new}")
            save(f"{root}/{new}/a", data)

        def save_by_rename(root):
            save(f"{root}/{new}", data)
            shutil.copymode(f"{root}/{file}", f"{root}/{new}")
            os.rename(f"{root}/{new}", f"{root}/{file}")

        edits = {"add a file": lambda root: save(f"{root}/{new}", data), "add a folder": add_folder}
        if file:
            edits.update({
                "save by rename": save_by_rename,
                "rewrite": lambda root: save(f"{root}/{file}", data),
                "append": lambda root: save(f"{root}/{file}", data, "ab"),
                "chmod": lambda root: os.chmod(f"{root}/{file}", 0o640),
                "delete": lambda root: os.unlink(f"{root}/{file}"),
                "rename": lambda root: os.rename(f"{root}/{file}", f"{root}/{new}"),
            })
        kind = pick.choice(list(edits))
        return f"host: {kind} {file!a} {new!a}", edits[kind]
