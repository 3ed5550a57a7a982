import pytest

import wordnet
from needs import need


@pytest.fixture(scope="session")
def nltk_data(tmp_path_factory):
    import nltk

    need(wordnet.DEBIAN.is_dir(), "Debian's wordnet-base is not installed")
    folder = wordnet.write(tmp_path_factory.mktemp("nltk_data"))
    nltk.data.path.insert(0, str(folder))
    return folder
