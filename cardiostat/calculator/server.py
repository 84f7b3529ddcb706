"""Serving a calculator: who may reach it, and that nothing typed is kept."""

import hmac
import ipaddress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from cardiostat.core.errors import CardiostatError, OptionError, check_count, import_extra
from cardiostat.tables.templating import fill

if TYPE_CHECKING:
    from cardiostat.calculator.risk import Calculator

SHORTEST_TOKEN = 16
MOST_BYTES = 200_000  # under the size at which the server would spool a request to disk
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_token(token: str | None, host: str = "localhost") -> None:
    if token is None and not is_loopback(host):
        raise OptionError(f"Others could reach the calculator at '{host}'. Pass token=, or keep to 127.0.0.1.")
    if token is not None and (not isinstance(token, str) or len(token) < SHORTEST_TOKEN):
        raise OptionError(f"A token needs at least {SHORTEST_TOKEN} characters. secrets.token_urlsafe() makes one.")


def make_app(calculator: "Calculator", token: str | None) -> Any:
    check_token(token)
    flask = import_extra("flask", "calculator", "The calculator")
    app, request = flask.Flask(__name__, static_folder=None), flask.request
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES

    @app.before_request
    def admit() -> Any:
        if token is None:
            # The name is checked too, since another site's page could point its own name at this machine.
            local = is_loopback(request.remote_addr) and is_loopback(urlsplit(f"//{request.host}").hostname)
            return None if local else ("Without a token, this calculator answers only on its own machine.", 403)
        given = request.authorization and (request.authorization.token or request.authorization.password)
        if hmac.compare_digest((given or request.args.get("token", "")).encode(), token.encode()):
            return None
        return "Give the token as the password.", 401, {"WWW-Authenticate": 'Basic realm="Risk calculator"'}

    @app.after_request
    def protect(response: Any) -> Any:
        response.headers.update(_HEADERS)
        return response

    @app.route("/", methods=["GET", "POST"])
    def page() -> tuple[str, int]:
        answer, problem = None, ""
        values, errors = calculator.form.read(request.form) if request.method == "POST" else ({}, {})
        try:
            answer = calculator.answer(values) if values and not errors else None
        except Exception:  # left to Flask, it would be logged with the inputs that it quotes
            problem = "The model has no risk for these values. Check each of them, and its unit."
        shown = {"typed": request.form, "errors": errors, "answer": answer, "problem": problem}
        body = fill("form.html", "cardiostat.calculator", calculator=calculator, **shown)
        return fill("page.html", title=calculator.title, body=body), 422 if errors or problem else 200

    return app


def make_server(calculator: "Calculator", host: str, port: int, token: str | None) -> Any:
    """Bound, but not yet running. Waitress keeps no log of requests."""
    check_token(token, host)
    check_count("port", port, least=0)
    app, waitress = make_app(calculator, token), import_extra("waitress", "calculator", "The calculator")
    try:
        address = "127.0.0.1" if host == "localhost" else host
        return waitress.create_server(app, host=address, port=port, max_request_body_size=MOST_BYTES)
    except (OSError, ValueError, OverflowError) as error:
        raise CardiostatError(f"Cannot listen on {host}, port {port}: {error}. Choose another with port=.") from error
