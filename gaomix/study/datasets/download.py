"""Fetch the public corpora from their publishers, once."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from gaomix.errors import InputError


class Archive(NamedTuple):
    """A publisher's archive and its checksum."""

    url: str
    checksum: str


ARCHIVES = {
    "grid": Archive(
        "https://zenodo.org/records/3625687/files/audio_25k.zip",
        "md5:4b3ac37b1a258f55d1eebe657de491a9",
    ),
    "librispeech": Archive(  # the network was trained on dev-clean
        "https://www.openslr.org/resources/12/test-clean.tar.gz",
        "md5:32fa31d27d2e1cad72775fee3f4849a9",
    ),
}


def locate_corpus(corpus: str) -> Path:
    """Return the directory that ``corpus`` means: a local one, else a public corpus by name."""
    if corpus in ARCHIVES and not Path(corpus).is_dir():
        return fetch_corpus(corpus, ARCHIVES[corpus])
    return Path(os.path.abspath(os.path.expanduser(corpus)))


def fetch_corpus(name: str, archive: Archive) -> Path:
    """Download, check and unpack an archive into ``$GAOMIX_CACHE`` or the user's cache."""
    import pooch

    cache = Path(os.environ.get("GAOMIX_CACHE") or pooch.os_cache("gaomix")).absolute()
    file_name = archive.url.rsplit("/", 1)[1]
    directory = cache / file_name.partition(".")[0] / name  # another archive is another corpus
    if directory.is_dir():
        return directory
    advice = f"To use a local copy, pass its directory: make figures CORPUS=/path/to/{name}"
    try:
        packed = pooch.retrieve(archive.url, archive.checksum, file_name, cache, progressbar=True)
    except OSError as error:  # the errors of requests are of this kind too
        cause = error.strerror or type(error).__name__
        raise InputError(f"{archive.url} could not be fetched ({cause}). {advice}") from error
    except ValueError as error:
        raise InputError(f"{archive.url} does not match its checksum. {advice}") from error
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=cache) as temporary_directory:
        options: dict[str, Any] = {} if file_name.endswith(".zip") else {"filter": "data"}
        shutil.unpack_archive(packed, Path(temporary_directory, name), **options)
        directory.parent.mkdir(exist_ok=True)
        Path(temporary_directory, name).rename(directory)
    os.remove(packed)
    return directory
