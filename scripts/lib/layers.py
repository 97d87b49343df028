"""Checks the includes and calls of the C files given against layers.txt, and that no type's name is used twice."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Table = dict[str, list[str]]


def read_table() -> Table:
    lines = Path(__file__).with_name('layers.txt').read_text().splitlines()
    table: Table = {}
    for words in map(str.split, lines):
        if words and words[0] != '#':
            table.setdefault(words[0], []).extend(words[1:])
    return table


def rank(path: str, folder: str, parts: list[str]) -> int | None:
    """The place of @path among the parts of @folder, where * stands for the files that are not named."""
    part, slash, _ = path.removeprefix(folder + '/').partition('/')
    names = [part] if slash else [Path(part).stem, '*']
    return next((parts.index(name) for name in names if name in parts), None)


def include_faults(path: str, text: str, table: Table) -> Iterator[str]:
    included = re.findall(r'^#include "(.*)"', text, re.M)
    for other in included:
        if other.split('/')[0] not in (path.split('/')[0], 'lib'):
            yield f'includes {other}, which belongs to another program'
    for folder, parts in table.items():
        if not path.startswith(folder + '/'):
            continue
        own = rank(path, folder, parts)
        if own is None:
            yield f'is not in the line for {folder}'
            continue
        for other in included:
            if other.startswith(folder + '/') and (rank(other, folder, parts) or 0) < own:
                yield f'includes {other}, which lies above it'


def call_faults(paths: list[str], folder: str, parts: list[str]) -> Iterator[str]:
    """The files of one folder share a library and may share a header, so only this finds a call upwards."""
    code = {path: re.sub(r'/\*.*?\*/', '', Path(path).read_text(), flags=re.S)
            for path in paths if str(Path(path).parent) == folder and path.endswith('.c')}
    for upper, text in code.items():
        defined = set(re.findall(r'^(?!static)\w.*?(\w+)\(', text, re.M))
        for lower in code:
            if (rank(lower, folder, parts) or 0) > (rank(upper, folder, parts) or 0):
                for name in sorted(defined.intersection(re.findall(r'\w+', code[lower]))):
                    yield f'{lower} calls {name} in {upper}, which lies above it'


def faults(paths: list[str]) -> Iterator[str]:
    table = read_table()
    defined: dict[str, str] = {}
    for folder, parts in table.items():
        yield from call_faults(paths, folder, parts)
    for path in paths:
        if path.split('/')[0] not in table:
            continue
        text = Path(path).read_text()
        yield from (f'{path} {fault}' for fault in include_faults(path, text, table))
        for name in re.findall(r'^(?:struct|enum|union) (\w+) \{', text, re.M):
            if defined.setdefault(name, path) != path:
                yield f'{path} defines the type {name}, as {defined[name]} does'


if __name__ == '__main__':
    sys.exit('\n'.join(faults(sys.argv[1:])) or 0)
