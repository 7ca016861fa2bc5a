"""The approved set as a folder of wheels with hashes, which pip or uv installs without a network.

The wheels are packed from the installed files. Those are the bytes that were reviewed, and on an index
a private plugin's name may be anyone's.
"""

import base64
import csv
import hashlib
import io
import os
import re
import shutil
import sys
import sysconfig
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from dale.catalog.curation.dependencies import build_of
from dale.catalog.curation.digest import digest_of, is_litter, package_files, record_of
from dale.catalog.curation.installed import Installed
from dale.catalog.curation.policy import Policy
from dale.catalog.curation.policy_file import OWN_POLICY
from dale.catalog.curation.snapshot import snapshot_path

REQUIREMENTS = "requirements.txt"
_POLICY_PACKAGE = "dale-approved-policy"
_INSTALLERS_OWN = re.compile(r"RECORD.*|INSTALLER|REQUESTED|direct_url\.json|uv_\w+\.json")
_WHEEL = b"Wheel-Version: 1.0\nGenerator: dale\nRoot-Is-Purelib: true\nTag: py3-none-any\n"

Content = Path | bytes


def write_bundle(folder: Path, policy: Policy, distributions: Iterable[Installed]) -> None:
    """Write a wheel for each distribution, one that installs the policy, and the list of them all."""
    assert policy.path
    lines = ["--no-index", "--find-links ."]
    for each in distributions:
        lines.append(_wheel(folder, each.name, each.version, build_of(each), dict(_contents(each))))
    beside = {"": policy.path, ".lock": policy.lock_path, ".source.zip": snapshot_path(policy)}
    files: dict[str, Content] = {}
    for suffix, path in beside.items():
        if path.exists():
            files[f".data/data/{OWN_POLICY}{suffix}"] = path.read_bytes()
            shutil.copyfile(path, folder / (Path(OWN_POLICY).name + suffix))
    # An installer replaces a package only if its version differs, so the version follows the content.
    digest = hashlib.sha256(policy.path.read_bytes() + policy.lock_path.read_bytes()).hexdigest()
    version = f"1+sha{digest[:12]}"
    about = f"Metadata-Version: 2.1\nName: {_POLICY_PACKAGE}\nVersion: {version}\n"
    files |= {".dist-info/METADATA": about.encode(), ".dist-info/WHEEL": _WHEEL}
    lines.append(_wheel(folder, _POLICY_PACKAGE, version, "py3-none-any", files))
    (folder / REQUIREMENTS).write_text("\n".join(lines) + "\n", encoding="utf-8")


def _contents(installed: Installed) -> Iterator[tuple[str, Content]]:
    """Its files by their names in a wheel, with `.dist-info` and `.data` standing for those two folders."""
    yield from ((name, Path(path)) for name, path in package_files(installed).items())
    yield ".dist-info/WHEEL", _WHEEL
    for name in ("METADATA", "entry_points.txt"):
        if text := installed.source.read_text(name):
            yield f".dist-info/{name}", text.encode()
    commands = {entry.name for entry in installed.source.entry_points if entry.group.endswith("_scripts")}
    scripts = Path(sysconfig.get_path("scripts"))
    for name in record_of(installed):
        top, _, rest = name.partition("/")
        path = Path(os.path.normpath(str(installed.source.locate_file(name))))
        if is_litter(name) or not (top == ".." or top.endswith(".dist-info")) or not path.is_file():
            continue
        if top != "..":
            if not _INSTALLERS_OWN.fullmatch(rest):
                yield f".dist-info/{rest}", path
        elif path.parent == scripts:
            # The installer writes the commands again, and puts its own interpreter after `#!python`.
            if path.name.removesuffix(".exe") not in commands:
                yield f".data/scripts/{path.name}", re.sub(rb"\A#!.*python.*", b"#!python", path.read_bytes())
        elif path.is_relative_to(sys.prefix):
            yield f".data/data/{path.relative_to(sys.prefix).as_posix()}", path


def _wheel(folder: Path, name: str, version: str, build: str, files: Mapping[str, Content]) -> str:
    """Write one wheel, and give its line for the list."""
    stem = f"{name.replace('-', '_')}-{version.replace('-', '_')}"
    path, record = folder / f"{stem}-{build}.whl", io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(path, "w") as archive:
        for member, source in sorted(files.items()):
            content = source.read_bytes() if isinstance(source, Path) else source
            runs = member.startswith(".data/scripts/") or (
                isinstance(source, Path) and bool(source.stat().st_mode & 0o100)
            )
            info = zipfile.ZipInfo(stem * member.startswith((".dist-info/", ".data/")) + member)
            info.external_attr = (0o100755 if runs else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED, compresslevel=1)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            rows.writerow([info.filename, f"sha256={digest}", len(content)])
        rows.writerow([f"{stem}.dist-info/RECORD", "", ""])
        archive.writestr(zipfile.ZipInfo(f"{stem}.dist-info/RECORD"), record.getvalue())
    return f"{name}=={version} --hash=sha256:{digest_of(str(path))}"
