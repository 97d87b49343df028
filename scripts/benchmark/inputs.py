"""The projects that the rows work on. Each is made on first use, in the benchmark's home, and kept."""
import os
import sys
from collections.abc import Callable
from pathlib import Path

from systems import Failure, run

COMMIT = "git init -q; git add -Af; git commit -qm 'First commit'; git gc -q"


def home() -> Path:
    return Path(os.environ["COWL_BENCH_HOME"])


def set_up_home() -> None:
    os.environ["HOME"] = str(home())
    (home() / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n"
                                       "[init]\ndefaultBranch = main\n")


def project(name: str, script: str = "", fill: Callable[[Path], None] | None = None) -> Path:
    folder, done = home() / name, home() / f"{name}.done"
    if not done.exists():
        print(f"making the input '{name}'", file=sys.stderr)
        run(home(), "rm", "-rf", name)
        folder.mkdir()
        if fill:
            fill(folder)
        run(folder, "sh", "-ec", script)
        done.touch()
    return folder


def make_files(folder: Path, count: int, per_folder: int = 100) -> None:
    for number in range(count):
        parent = folder / f"d{number // per_folder // 100}/d{number // per_folder % 100}"
        if number % per_folder == 0:
            parent.mkdir(parents=True)
        (parent / f"f{number}").touch()


def files(count: int) -> Path:
    return project(f"files-{count}", COMMIT, lambda folder: make_files(folder, count))


def empty() -> Path:
    return project("empty")


def linux() -> Path:
    """All of Linux, about 80,000 files, as a repository that is ready to compile in out/."""
    archives = sorted(Path("/usr/src").glob("linux-source-*.tar.xz"))
    if not archives:
        raise Failure("this row needs Debian's linux-source, as /usr/src/linux-source-VERSION.tar.xz")
    # Debian's .gitignore ignores the whole top folder.
    return project("linux", f"""tar -xf {archives[-1]} --strip-components=1
        sed -i '/^\\/\\*$/d' .gitignore; echo /out >>.gitignore; {COMMIT}
        make -s O=out tinyconfig; make -s -j2 O=out prepare""")


def linux_part() -> Path:
    """About 20,000 files of Linux, as a repository."""
    return project("linux-part", f"""cd {linux()}
        cp -a Documentation fs include kernel lib mm net "$OLDPWD"; cd -; {COMMIT}""")


def archive() -> Path:
    """Holds files.tar, of 10,000 entries from Linux."""
    return project("archive-10000", f"""(cd {linux()}; find include fs net kernel | sort | head -n 10000) >list
        tar -cf files.tar -C {linux()} --no-recursion -T list""")


def npm_project() -> Path:
    return project("npm", """cp -r "$COWL_NPM"/project/package*.json .
        rm -rf ~/.npm; cp -r "$COWL_NPM/cache" ~/.npm""")


def large_file(gigabytes: int) -> Path:
    return project(f"large-{gigabytes}", f"yes 'a line of a log' | head -c {gigabytes}G >large")
