"""Which ignored files hold secrets, by their names. Their values are masked, and a review cannot read them."""

import re

_ENV = (
    r"\.?env(?:rc)?|\.env[._-].*|.*\.env(?:\.[\w-]+)?|\.flaskenv|(?:set)?env\.(?:sh|bat|cmd|ps1)|\.dev\.vars(?:\..*)?"
)
_OTHER = (
    r"id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|.*\.(?:pem|key|p8|p12|pfx|jks|keystore|tfvars|secrets?|token)"
    r"|[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials)|pgpass\.conf|auth\.json|\.?token(?:\.json|\.txt)?"
    r"|(?:.*[._-])?(?:secrets?|credentials?|passwords?|service[_-]?account)"
    r"(?:(?:[._-].*)?\.(?:json|ya?ml|toml|ini|cfg|conf|properties|txt|local|sh|bat|cmd|ps1))?"
)
_TEMPLATE = r"(?:^|[._-])(?:example|sample|template|dist)(?:$|[._-])"
SECRET_NAME = re.compile(f"(?:{_ENV}|{_OTHER})\\Z", re.IGNORECASE)


def is_secret_file(path: str) -> bool:
    """The caller knows that git ignores the file. A path has forward slashes."""
    return bool(SECRET_NAME.match(_name(path))) and not is_template(path)


def is_env_file(path: str) -> bool:
    return bool(re.fullmatch(_ENV, _name(path)))


def is_template(path: str) -> bool:
    return bool(re.search(_TEMPLATE, _name(path)))


def _name(path: str) -> str:
    return path.rpartition("/")[2].lower()
