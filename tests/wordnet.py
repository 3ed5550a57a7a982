"""An nltk_data folder made from Debian's `wordnet-base`, for machines that cannot reach nltk's downloads.

python tests/wordnet.py FOLDER && export NLTK_DATA=FOLDER
"""

import shutil
import sys
from pathlib import Path

DEBIAN = Path("/usr/share/wordnet")
LEXICOGRAPHER_FILES = 45


def write(folder):
    corpus = Path(folder) / "corpora" / "wordnet"
    shutil.copytree(DEBIAN, corpus, dirs_exist_ok=True)
    # nltk reads these two at start. Debian leaves them out, and no synonym depends on them.
    (corpus / "lexnames").write_text("".join(f"{n:02}\tfile{n}\t0\n" for n in range(LEXICOGRAPHER_FILES)))
    (corpus / "index.sense").touch()
    return Path(folder)


if __name__ == "__main__":
    print(write(sys.argv[1]))
