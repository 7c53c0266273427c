"""Words for a person to read, in both of Ringi's languages."""

from typing import Literal

from ringi.wire.values import Value

Language = Literal["ja", "en"]


class Text(Value):
    """The same words in English and in Japanese. `text["ja"]` gives one of them."""

    en: str
    ja: str

    def __getitem__(self, language: Language) -> str:
        return {"en": self.en, "ja": self.ja}[language]

    def __str__(self) -> str:
        return self.en

    @classmethod
    def of(cls, words: "str | Text", ja: str | None = None) -> "Text":
        """A plain string serves both languages, unless `ja` gives its Japanese."""
        return words if isinstance(words, Text) else cls(en=words, ja=ja or words)


def japanese_of(words: str | Text) -> str | None:
    """The Japanese that the author wrote, or None for a plain string."""
    return words.ja if isinstance(words, Text) else None
