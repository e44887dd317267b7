"""The built-in corpora. A new one is a module and an entry here."""

from curation.sources.corpora import circa, de_marneffe, george_mamidi, grice, imppres
from curation.sources.corpus import Corpus

CORPORA: dict[str, Corpus] = {
    module.CORPUS.name: module.CORPUS
    for module in (george_mamidi, circa, grice, de_marneffe, imppres)
}
