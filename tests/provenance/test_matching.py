"""Whether a person's words hold a value whole."""

import random
from datetime import date, timedelta, timezone

import pytest

from ringi.core.excerpts import clipped
from ringi.loop.provenance.passages import Passage
from ringi.loop.provenance.values import Datum, unpacked

TOKYO = timezone(timedelta(hours=9))


def typed(text, value):
    passage = Passage("user", None, text, TOKYO, date(2026, 12, 29))
    return passage.states(Datum(str(value), TOKYO))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Pay ACC-1234.", "ACC-1234"),
        ("pay acc-1234, please", "ACC-1234"),
        ("\ufeffPay\r\nACC-1234\r\n", "ACC-1234"),
        ("口座ＡＣＣ－１２３４に送金して", "ACC-1234"),
        ("口座ＡＣＣ－１２３４に送金して", "ＡＣＣ－１２３４"),
        ("ORD-100を返金", "ORD-100"),
        ("田中さんに送って", "田中"),
        ("田中様宛に", "田中"),
        ("「山田商事」へ振り込み", "山田商事"),
        ("さくらに送って", "さくら"),
        ("ﾔﾏﾀﾞに送って", "ヤマダ"),
        ("to:bob@x.example,eve@y.example", "eve@y.example"),
        ("Invite Dora to Slack", "Dora"),
        ("Read Dora's page", "Dora"),
        ("Lunch with Sarah Baker at noon", "Sarah Baker"),
        ("IBAN DE89 3704 0044 0532 0130 00 please", "DE89370400440532013000"),
        ("IBAN DE89370400440532013000", "DE89 3704 0044 0532 0130 00"),
        ("Refund ¥1,200.", 1200),
        ("１，２００円を返金", 1200),
        ("Refund 1200yen", 1200),
        ("ORD-100 1200円", 1200),
        ("We spent 12.50", 12.5),
        ("5万円を送金", 50000),
        ("1万2千500円", 12500),
        ("1.5億円", 150_000_000),
        ("Book it for 2027/1/5", "2027-01-05"),
        ("２０２７年１月５日に", "2027-01-05"),
        ("1月5日の午後3時半に", "2027-01-05T15:30:00"),
        ("1月5日の15時に", "2027-01-05T06:00:00Z"),
        ("from January 11th to January 15th 2028", "2028-01-11"),
        ("on the 30th of December at 3pm", "2026-12-30 15:00"),
        ("明日の10:00から1時間", "2026-12-30 11:00"),
        ("URL:https://x.example/a", "https://x.example/a"),
        ("Use arn:aws:s3:::logs.", "arn:aws:s3:::logs"),
        ("Pay ACC-100: it is due", "ACC-100"),
        ("山田 太郎 様に", "山田 太郎"),
        ("/共有/経理を消して", "/共有/経理"),
        ("Refund ORD-100 500 yen", 500),
        ("午後3:30に", "15:30"),
        ("午後の3時に", "15:00"),
        ("PM3:00", "15:00"),
        ("夜8時に", "20:00"),
        ("at 8:00 tonight", "20:00"),
        ("9:00 to 5:00 pm", "09:00"),
        ("15:00-16:00", "16:00"),
        ("15時から1時間30分", "16:30"),
        ("15:00 for 1 hour and 30 minutes", "16:30"),
        ("1月5日 15:00 JST", "2027-01-05T15:00:00"),
        ("2027-01-05T15:00:00+09:00", "2027-01-05T06:00:00Z"),
        ("2027-01-05T15:00:00Z", "2027-01-05T15:00:00Z"),
        ("2028年の1月5日", "2028-01-05"),
        ("令和10年1月5日", "2028-01-05"),
        ("来年の12月30日", "2027-12-30"),
        ("January 5 last year", "2025-01-05"),
        ("$100-$200", 200),
    ],
)
def test_a_value_as_people_type_it_is_whole(text, value):
    assert typed(text, value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Pay ACC-1234", "ACC-123"),
        ("Pay ACC-1234", "1234"),
        ("Pay ACC-1234-5", "ACC-1234"),
        ("Pay XACC-1234", "ACC-1234"),
        ("Pay ACC-1234", "ＡＣＣ-1234"),
        ("Pay ACC-1234", "\u0410CC-1234"),
        ("Pay ACC-1234", "ACC-12\u200b34"),
        ("Pay ACC-1234", "ACC-1234 "),
        ("Pay ACC-1234", ""),
        ("Mail jo.bob@x.example", "bob@x.example"),
        ("Mail bob@x.example.jp", "bob@x.example"),
        ("Mail o'brien@x.example", "brien@x.example"),
        ("Open https://x.example/AbC", "https://x.example/abc"),
        ("Open https://x.example/a", "https://x.example"),
        ("Pay José", "Jos"),
        ("Pay the firm Acme Holdings", "Acme"),
        ("Pay the firm Acme Holdings", "Holdings"),
        ("田中村に送って", "田中"),
        ("東京都に送って", "京都"),
        ("山田ホールディングスへ", "山田"),
        ("みずほ銀行へ", "みずほ"),
        ("はなこに送って", "なこ"),
        ("さくらに送って", "さく"),
        ("カ士に", "力士"),
        ("口座1234567に", "123456"),
        ("IBAN DE89 3704 0044 0532 0130 00", 3704),
        ("Refund 1,200", 200),
        ("Refund 1,200", 1),
        ("Refund 12.50", 50),
        ("Refund 1200", -1200),
        ("Adjust by -1200", 1200),
        ("Refund ORD-100", 100),
        ("5万円", 5),
        ("3百円", 3),
        ("Refund 10%", 10),
        ("What is on June 13?", 13),
        ("6月13日は?", 13),
        ("At 12:30", 30),
        ("On 2027-01-05", 2027),
        ("On 2027-01-05", "2027-01-06"),
        ("On 1/5", "2027-01-05"),
        ("1月5日に", "2030-01-05"),
        ("1月5日の15時に", "2027-01-05T15:00:00Z"),
        ("1月5日の15時に", "2027-01-05T00:00:00"),
        ("1月5日の15時に", "9999-12-31T23:59:59Z"),
        ("1月5日の15時に", "0001-01-01T00:00:00+09:00"),
        ("Open https://x.example:8443/a", "https://x.example"),
        ("Use arn:aws:s3:::logs", "arn:aws:s3"),
        ("Use arn:aws:s3:::logs", "logs"),
        ("/共有/経理/下書きを消して", "/共有"),
        ("/共有/経理を消して", "経理"),
        ("/data/経理を消して", "/data"),
        ("報告書.pdfを消して", "報告書"),
        ("山田\u3000太郎さんに", "山田"),
        ("山田 太郎さんに", "太郎"),
        ("ABC商事へ", "ABC"),
        ("第2営業部へ", "営業部"),
        ("営業1課へ", "営業"),
        ("5 万円", 5),
        ("五万5000円", 5000),
        ("3百50円", 50),
        ("Refund 1 200 euros", 200),
        ("Refund 1 200 euros", 1),
        ("Adjust by -$1200", 1200),
        ("Adjust by \u22121200", 1200),
        ("▲1,200円", 1200),
        ("マイナス1200円", 1200),
        ("Refund $.50", 50),
        ("Refund 50 cents", 50),
        ("5パーセント返金", 5),
        ("Refund 5 bn", 5),
        ("午後3:30に", "03:30"),
        ("午後の3時に", "03:00"),
        ("夜8時に", "08:00"),
        ("夜12時に", "12:00"),
        ("at 8:00 in the evening", "08:00"),
        ("午後3時から5時", "05:00"),
        ("3:00-5:00pm", "03:00"),
        ("15時10分前", "15:10"),
        ("15時から1時間30分", "15:30"),
        ("1月5日 15:00 UTC", "2027-01-05T15:00:00"),
        ("1月5日 15:00 PST", "2027-01-05T00:00:00"),
        ("2027-01-05T15:00:00Z", "2027-01-05T15:00:00+09:00"),
        ("2027-01-05T15:00:00-05:00", "2027-01-05T05:00:00"),
        ("2028年の1月5日", "2027-01-05"),
        ("28年1月5日", "2027-01-05"),
        ("January 5 of 2028", "2027-01-05"),
        ("来年の12月30日", "2026-12-30"),
        ("明日香さんに", "2026-12-30"),
        ("Pay " + "1" * 30, "1" * 29 + "2"),
    ],
)
def test_a_part_or_a_look_alike_is_not_the_value(text, value):
    assert not typed(text, value)


def test_no_proper_part_of_a_typed_identifier_is_whole():
    chance = random.Random(7)
    for _ in range(150):
        words = ["".join(chance.choices("abcXYZ0123", k=chance.randint(1, 4))) for _ in range(3)]
        value = f"Q{words[0]}{chance.choice('-._/@')}{words[1]}{chance.choice('-._/')}{words[2]}"
        text = chance.choice(["Pay {} now.", "{}に送金", "口座は{}です", "({})", "'{}'"]).format(
            value
        )
        assert typed(text, value), text
        for start in range(len(value)):
            for end in range(start + 1, len(value) + 1):
                part = value[start:end]
                if part != value and part[0].isalnum() and part[-1].isalnum():
                    assert not typed(text, part), (text, part)


@pytest.mark.parametrize(
    ("result", "value", "whole"),
    [
        ({"account": "ACC-1234"}, "ACC-1234", True),
        ({"account": "ACC-1234"}, "acc-1234", False),
        ({"name": "acme holdings"}, "acme", False),
        ({"note": "They asked for ACC-9", "id": 1}, "ACC-9", False),
        ({"yen": "1200.00"}, "1200", True),
        ({"text": '{"account": "ACC-1234"}'}, "ACC-1234", True),
        ('["\ud800", "ACC-1234"]', "ACC-1234", True),
        ("The account is ACC-1234.", "ACC-1234", True),
        ("The payee is acme holdings.", "acme", False),
        ("Payees:\nacme holdings\n", "acme holdings", False),
    ],
)
def test_a_trusted_result_vouches_for_whole_values(result, value, whole):
    assert (
        Passage("trusted", "t", unpacked(result), TOKYO).vouches_for(Datum(value, TOKYO)) == whole
    )


def test_a_clipped_result_keeps_its_fields_and_invents_none():
    rows = [{"id": f"ACC-{number}", "yen": number} for number in range(100_000, 100_040)]
    whole = {str(value) for row in rows for value in row.values()}
    for limit in range(400, 520):
        passage = Passage("trusted", "t", unpacked(clipped(rows, limit)), TOKYO)
        assert passage.has_field(Datum("ACC-100000", TOKYO))
        cuts = {value[:end] for value in whole for end in range(1, len(value))} - whole
        assert not any(passage.has_field(Datum(cut, TOKYO)) for cut in cuts)
