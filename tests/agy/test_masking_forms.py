"""A known value is masked in the pieces and forms in which programs show it, and ordinary text is not."""

import html
import json
import random
import shlex
import string
import unicodedata
from urllib.parse import quote, quote_plus

import pytest

from agy_fsm.masking import MaskedStream, mask, mask_known
from agy_fsm.masking.contents import values_in
from agy_fsm.masking.known import knowing

TOKEN, TAIL = "Zq01aaaaBBBBccccDDDD1234eeeeFFFF", "Hq7Zx2Lm9-b4Nc8Rt5Wy3_d6Fg1Js0Pa7Ue2"
HEADER, KEY_LINE = "eyJhbGciOiJIUzI1NiJ9", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
PEM = f"-----BEGIN PRIVATE{' '}KEY-----\n{KEY_LINE}\n-----END PRIVATE KEY-----\n"
SETTINGS = {
    "API_TOKEN": TOKEN,
    "ANTHROPIC_API_KEY": f"sk-ant-api03-{TAIL}",
    "SECRET_KEY": "django-insecure-x#2k(v9!qe@7m^z0w&4t*r1y+u8p",
    "HEX_SECRET": "9f86d081884c7d659a2feaa0c55ad015",
    "DEMO_SECRET": "0123456789abcdef00000000f1e2",
    "DB_PASSWORD": "MyCompanyDatabasePassword2024",
    "SESSION_TOKEN": f"{HEADER}.eyJzdWIiOiI0MiJ9.k3Jd9sLq0Zx7Vb2N",
    "URL_SECRET": "https://db-3f9a2c1b7e.example.invalid/services/production/u7Yt5Re3Wq1Zx9Cv",
    "API_KEYS": "Zq23abcdefgh123,plainwordkey",
    "ACCESS_TOKENS": '["t0kenone1", "t0kentwo2"]',
    "REQUIRED_KEYS": "username,created_at",
    "MAX_TOKENS": "1000000",
    "SLACK_WEBHOOK_URL": "https://hooks.example.invalid/services/T0001/B0002/Zq05abcdefABCDEF12345678",
    "OWN_WEBHOOK_URL": "http://localhost:3000/api/payment-provider-events",
    "MYSQL_DSN": "app:g0Passw0rd77@tcp(localhost:3306)/db",
    "ORACLE_CONN": "scott/T1ger9Xk@localhost:1521/XE",
    "DBPASS": "correcthorse",
    "PROXY_BYPASS": "intranet",
    "TOKEN_EXPIRY": "3600000",
    "TOKEN_STORAGE": "localStorage",
    "PASSWORD_HASHER": "argon2id",
    "PASSWORD_RESET_ROUTE": "/reset-password",
    "BASE_IMAGE": "python:3.12-slim@sha256:77e1",
    "GCP_CREDENTIALS": json.dumps({"project_id": "shop-4f2a9c-81x7", "client_secret": "innersecret", "key": PEM}),
    "APP_CONFIG": json.dumps({"db": {"user": "reporting", "password": "nested/pw"}, "api_keys": ["listedkey"]}),
}
ENV = "".join(f"{name}='{value}'\n" for name, value in SETTINGS.items())
# Each text has `{}` where a secret, or a piece of one, stands.
SHOWN = [
    ("assert '{}...{}' == 'test-token'", TOKEN[:12], TOKEN[-13:]),
    ("FAILED test_a.py::test_a - assert '{}...", TOKEN[:8]),
    ("'{}[12 chars]{}' != ''", TOKEN[:10], TOKEN[-10:]),
    ("| {}\n| {} |", TOKEN[:19], TOKEN[19:]),
    ("é …{}…", TOKEN[2:22]),
    ("'sk-ant-api03...{}'", TAIL[-13:]),
    ("'django-insec...{}'", SETTINGS["SECRET_KEY"][-13:]),
    ("{}, {} or {}", "g0Passw0rd77", "T1ger9Xk", "correcthorse"),
    ("got {}", SETTINGS["HEX_SECRET"][:9]),
    ("{} or {}; {}", "plainwordkey", "Zq23abcdefgh123", "t0kentwo2"),
    ("POST https://hooks.example.invalid/services/T0001/B0002/{} failed", "Zq05abcdefABCDEF12345678"),
    ("{}, {}, {} and {}", "innersecret", "nested/pw", "listedkey", KEY_LINE),
]
ORDINARY = [
    "keys begin with sk-ant-api03- or django-insecure-, and tokens with " + HEADER,
    "digits = '0123456789abcdef'; zero = 00000000; abcdefgh; 12345678",
    "class MyCompanyDatabase: DatabasePassword",
    "https://db-3f9a2c1b7e.example.invalid/services/production/",
    "keep it in localStorage for 3600000 ms, hash with argon2id, add /reset-password to the intranet on 3.12-slim",
    "username created_at 1000000 reporting shop-4f2a9c-81x7 client_secret",
    SETTINGS["OWN_WEBHOOK_URL"],
    "sha256:77e1884c7d65b3aa",
    f"a certificate has {KEY_LINE[10:]} too",
]


@pytest.fixture(params=["file", "environment"])
def _known(request, monkeypatch):
    for name, value in SETTINGS.items() if request.param == "environment" else ():
        monkeypatch.setenv(name, value)
    with knowing() as secrets:
        secrets.learn(values_in(".env", ENV.encode()) if request.param == "file" else ())
        yield


def however_split(text):
    def streamed(pieces):
        stream = MaskedStream()
        return "".join(map(stream.feed, pieces)) + stream.flush()

    splits = [list(text), *([text[:cut], text[cut:]] for cut in range(len(text)))]
    return {mask(text), mask_known(text), *map(streamed, splits)}


@pytest.mark.usefixtures("_known")
@pytest.mark.parametrize("shown", SHOWN, ids=lambda shown: shown[0])
def test_a_piece_or_a_part_of_a_value_is_masked(shown):
    text, *secrets = shown

    assert however_split(text.format(*secrets)) == {text.replace("{}", "[secret]")}


QUOTINGS = {
    "shlex": lambda value: shlex.quote(value)[1:-1],
    "bash": lambda value: value.replace("'", "'\\''"),
    "sql": lambda value: value.replace("'", "''"),
    "html": html.escape,
    "form": quote_plus,
    "javascript": lambda value: quote(value, safe="!'()*"),
    "bytes": lambda value: repr(value.encode())[2:-1],
    "decomposed": lambda value: unicodedata.normalize("NFD", value),
    "json in json": lambda value: json.dumps(json.dumps(value))[3:-3],
}


@pytest.mark.parametrize("quoting", QUOTINGS)
@pytest.mark.parametrize("line", ['''"Su'24!x Q@"''', '"Gr\u00fc\u00dfe 2!x"', "`k9 #Lm2 p!`"])
def test_a_value_is_masked_however_a_program_quotes_it(line, quoting):
    with knowing() as secrets:
        secrets.learn(values_in(".env", f"DB_PASSWORD={line}\n".encode()))

        assert however_split(f"got {QUOTINGS[quoting](line[1:-1])}.") == {"got [secret]."}


@pytest.mark.usefixtures("_known")
@pytest.mark.parametrize("text", ORDINARY)
def test_what_a_value_shares_with_ordinary_text_is_left_alone(text):
    assert however_split(text) == {text}


@pytest.mark.parametrize("name", ["DATABASE_URL", "DATABASE_SECRET"])
def test_the_password_of_a_url_is_masked_when_it_is_decoded(name):
    with knowing() as secrets:
        secrets.learn(values_in(".env", f"{name}=postgres://app:Zq09p%40ss%2Fw@db/app".encode()))

        assert mask("tried Zq09p@ss/w on db") == "tried [secret] on db"


@pytest.mark.parametrize(
    "alphabet",
    ["0123456789abcdef", string.ascii_letters, string.ascii_letters + string.digits + "-_", "abcdwxyz0189#!"],
)
def test_both_ends_that_pytest_shows_of_a_random_value_are_masked(alphabet):
    chance = random.Random(1)
    for value in (chance.choice("ABCDEF") + "".join(chance.choices(alphabet, k=31)) for _ in range(100)):
        with knowing() as secrets:
            secrets.learn([value])
            shown = mask(f"'{value[:12]}...{value[-13:]}'")

        assert (value[:12] in shown, value[-13:] in shown) == (False, False), value


def test_a_piece_that_is_in_the_workspaces_path_is_left_alone():
    with knowing(["/work/job-7f3a9c1d"]) as secrets:
        secrets.learn(["7f3a9c1dQx82LmZ04pRt"])

        assert mask("/work/job-7f3a9c1d/a.py Qx82LmZ04") == "/work/job-7f3a9c1d/a.py [secret]"


def test_the_password_of_a_url_in_our_environment_is_known_unless_it_is_a_word(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:Zq09p%40ss@db/app")
    monkeypatch.setenv("CACHE_URL", "redis://:bookshop@cache")

    with knowing():
        assert mask("bookshop refused Zq09p@ss") == "bookshop refused [secret]"


def test_a_random_value_in_an_env_file_is_a_secret_unless_its_name_says_otherwise():
    secret = {"STRIPE_SK": "Zx81kLmQ09vbNw3E", "API_KEY_STORAGE": "Qw7Er2Ty9Ui4Op1A"}
    harmless = ["CLIENT_ID=b7Xq02LmNp49RtVz1", "GIT_SHA=9f86d081884c7d659a2f", "MODEL=gpt-4o-mini-2024-07-18"]

    assert values_in(".env", "\n".join([*map("=".join, secret.items()), *harmless]).encode()) == {*secret.values()}
