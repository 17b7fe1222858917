"""Secrets are masked wherever they are split, and nothing else is touched."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agy_fsm.masking import MaskedStream, mask
from agy_fsm.masking.known import knowing

RANDOM = "Hq7Zx2Lm9Vb4Nc8Rt5Wy3Kd6Fg1Js0Pa7Ue2"
PEM_BODY = f"{RANDOM}\n{RANDOM}\nAb=="
BEGIN, END = "-----BEGIN RSA PRIVATE" + " KEY-----", "-----END RSA PRIVATE KEY-----"
# Each text has `{}` where the secret stands.
SECRETS = [
    ("it printed {} twice", "correct horse-s"),
    ("AWS_SECRET_ACCESS_KEY={} was set", "wJalr/K7MDENG+bPx"),
    ("export DB_PASSWORD='{}'; run", "two words"),
    ("PGPASSWORD={} psql", "pw"),
    ("OPTIONS=--env=GITHUB_TOKEN={}", "abc"),
    ("environ({{'STRIPE_KEY': '{}', 'HOME': '/root'}})", RANDOM),
    ("aws_secret_access_key = {}\n", RANDOM),
    ('{{"access_token": "{}"}}', RANDOM),
    ("postgres://app:{}@db/main", "pw"),
    ("redis://:{}@cache:6379 failed", "p@ssw0rd"),
    ("amqp://app:{}@queue", "pass/w0rd"),
    ("git clone https://{}@example.test/a.git", RANDOM),
    ("GET https://example.test/v1?page=2&key={}&x=1", RANDOM),
    ("Authorization: Basic {}\n", "dXNlcjpwdw=="),
    ("curl -H 'X-Auth: Bearer {}'", RANDOM),
    *(("the key is {}.", prefix + RANDOM) for prefix in ("sk_live_", "sk-ant-", "ghp_", "AIza", "ya29.", "xoxb-")),
    ("id {} here", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("jwt={} ", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
    ("key:\n{}\nnext line", f"{BEGIN}\n{PEM_BODY}\n{END}"),
    ('{{"private_key": "{}\\n"}}', f"{BEGIN}\\n{RANDOM}\\n{END}"),
    ("{}\n[cut off here]", f"{BEGIN}\n{RANDOM}\n{RANDOM}"),
    ("DefaultEndpointsProtocol=https;AccountKey={};EndpointSuffix=x", RANDOM + "=="),
    ("POST https://hooks.slack.com/services/{} failed", f"T01/B02/{RANDOM}"),
    ("GET /login?as={}&page=2", "correct%20horse-s"),
    ('{{"dsn": "{}"}}', 'qu\\"oted-value'),
    ("the word is {0}, or\\n{0}.", "swordfish"),
    *((f"curl -s {login} https://a.test/", "pw") for login in ("-u a:{}", "-su 'a:{}'", '--user=a:"{}"', "-ua:{}")),
    ("curl https://a.test \\\n  --user a@b.test:{}", "Tr0ub$dor&3xy"),
    *((f"tool {option} run", "hunter") for option in ("--password={}", "--token {}", "--db-pass '{}'", "--api-key {}")),
    ('tool --client-secret="{}" run', "two words"),
    *(
        (f"curl -H '{header}: {{}}' x", "abcdef")
        for header in ("X-API-Key", "x-auth-token", "PRIVATE-TOKEN", "api-key")
    ),
    ("curl -H 'authorization: bearer {}'", "abcdefgh"),
    ("curl -H 'Cookie: {}'", "theme=dark; sid=abc"),
    ('KEY="{}" make', "abcdefg"),
    ("java -Dtelegram.token={} -jar a.jar", "123:abc-def"),
    ("helm install --set db.password={} x", "hunter"),
    ("git config telegram.token {}", "abc123def"),
    ("""curl -d '{{"user": "a", "password": "{}"}}'""", "hunter"),
    ("login user=a password={} ", "hunter2"),
    ("mysql -u root -p{} db", "hunter"),
    ("sshpass -p '{}' ssh a", "two words"),
    ("docker login -u a -p {}", "hunter"),
    ("redis-cli -a {} ping", "hunter"),
    ("visit https://{} to log in", "accounts.google.com/o/oauth2/auth?state=abc"),
]
ORDINARY = [
    "assert 'https://a.test/v1' == 'https://a.test/v2?page=3&key=name'",
    "Unexpected token: '}'",
    "token = lexer.next()",
    "password: str = field(default='')",
    "KeyError: 'API_KEY'",
    "GEMINI_API_KEY=$GEMINI_API_KEY MAX_TOKENS=100000 USE_TOKEN=true PRIMARY_KEY=id TOKEN_FILE=/run/t PWD=/work",
    "SECRET_KEY = os.environ.get('SECRET_KEY'); if TOKEN==other: pass",
    "api_key=settings.default_api_key",
    "http://localhost:8080/@me git@example.test:a/b ssh://git@example.test/a postgres://app:${PW}@db",
    "task-0123456789abcdefghijklmnop sk-learn-is-a-library-for-python through the night",
    "Bearer authentication; commit 3f786850e387550fdab836ed7e6dc881de23001b",
    f"a file starts with {BEGIN} and goes on",
    "-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE\n-----END PUBLIC KEY-----",
    "ERRORTOKEN = PythonTokenTypes.ERRORTOKEN; MODE_KEY = 'TYPER_RICH_MARKUP_MODE'; SERVER_AUTH = '1.3.6.1.5.5.7.3.1'",
    "docker run -u 1000:1000 -p 80:80 x; mkdir -p a; git push -u origin a:b; mysql -p db; curl -u $USER:$PASS x",
    "Use --token to sign in, or the --password flag: [--token TOKEN] --password-stdin x --no-password db --sort-key a",
    "self.token=token; f(password=password, api_key=config.key2); Token(token='NUMBER'); key: value; the token 3rd",
    "swordfishes like postgres; changeme, in short, to 123456",
    "parallelism is disabled in /",
]
TEXTS = [text.format(secret) for text, secret in SECRETS] + ORDINARY


@pytest.fixture(autouse=True, scope="module")
def _environment():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("my_service_token", "correct horse-s")
        patch.setenv("DB_PASSWORD", 'qu"oted-value')
        patch.setenv("FEATURE_AUTH", "disabled")
        patch.setenv("TOKENIZERS_MODE", "parallelism")
        with knowing() as secrets:
            secrets.learn(["swordfish", "postgres", "changeme", "123456", "short"])
            yield


def streamed(pieces):
    stream = MaskedStream()
    return "".join(map(stream.feed, pieces)) + stream.flush()


@pytest.mark.parametrize(("text", "secret"), SECRETS)
def test_a_secret_is_masked_and_its_surroundings_are_kept(text, secret):
    assert mask(text.format(secret)) == mask(text.format("[secret]")) == text.format("[secret]")


@pytest.mark.parametrize("text", ORDINARY)
def test_other_text_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize("text", TEXTS)
def test_a_stream_is_masked_alike_wherever_it_is_split(text):
    splits = [list(text), *([text[:cut], text[cut:]] for cut in range(len(text)))]

    assert set(map(streamed, splits)) == {mask(text)}


@given(st.lists(st.sampled_from(TEXTS), max_size=4), st.sampled_from(" \n"), st.lists(st.integers(0, 400)))
def test_a_stream_of_several_texts_is_masked_as_their_whole_is(texts, gap, cuts):
    whole = gap.join(texts)

    assert streamed(whole[start:end] for start, end in pairwise([0, *sorted(cuts), None])) == mask(whole)


@pytest.mark.parametrize(
    ("piece", "let_out"),
    [
        ("All done.", "All done."),
        ("half an answer", "half an answer"),
        ("use sk_li", "use "),
        ("API_KEY=ab", "API_KEY="),
        ("OK", "OK"),
    ],
)
def test_only_what_could_begin_a_secret_is_held_back(piece, let_out):
    assert MaskedStream().feed(piece) == let_out
