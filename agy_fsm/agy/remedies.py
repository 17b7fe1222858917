"""What only the user can do about agy's sign-in, in the words of a `next`."""

SIGN_IN = "Ask the user to run `agy` once in a terminal and sign in."
SET_KEY = "Ask the user to set GEMINI_API_KEY to a valid Gemini API key, in the environment of this command."
KEY_OR_SIGN_IN = (
    "Ask the user to check GEMINI_API_KEY if agy uses a key, or else to run `agy` in a terminal and sign in."
)
SEE_ACCOUNT = "Ask the user to run `agy` in a terminal, which shows what Google needs from the account."
RENEW_CLOUD = "Ask the user to renew their Google Cloud sign-in with `gcloud auth application-default login`."
