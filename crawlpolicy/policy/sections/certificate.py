"""The TLS client certificate, whose files are checked when the policy is loaded."""

import ssl
from pathlib import Path
from typing import NoReturn, Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from crawlpolicy.policy.base import FilePath, LoadContext, Section
from crawlpolicy.policy.errors import Problem, SectionError
from crawlpolicy.text import quoted

_MISMATCHES = ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED")


class ClientCertificate(Section):
    """A certificate that the seed hosts, and no others, are shown when they ask for one."""

    cert: FilePath = Field(
        description="A PEM file with the certificate and its chain, relative to the policy."
    )
    key: FilePath | None = Field(
        default=None,
        description="A PEM file with its private key, not encrypted. Unless set, it is in `cert`.",
    )

    _files: tuple[Path, Path] = PrivateAttr()

    def load_into(self, context: ssl.SSLContext) -> None:
        # Without a callback, OpenSSL would ask for the passphrase on the terminal.
        context.load_cert_chain(*self._files, password=self._refuse_encrypted)

    @model_validator(mode="after")
    def _check_files(self, info: ValidationInfo) -> Self:
        folder = LoadContext.of(info).folder
        self._files = (self._find("cert", folder), self._find(self._key_field, folder))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            context.load_verify_locations(self._files[0])
        except ssl.SSLError:
            self._refuse(
                "cert", "holds no PEM certificate; convert a .p12 or DER file with openssl"
            )
        try:
            self.load_into(context)
        except ssl.SSLError as error:
            if error.reason in _MISMATCHES:
                self._refuse(self._key_field, "holds a key that is not the certificate's")
            if error.reason and error.reason.endswith(("TOO_SMALL", "TOO_WEAK")):
                self._refuse("cert", "is too weak for OpenSSL; have a new one issued")
            self._refuse(self._key_field, "holds no PEM private key; name its file under key")
        return self

    @property
    def _key_field(self) -> str:
        return "key" if self.key else "cert"

    def _find(self, field: str, folder: Path) -> Path:
        try:
            path = (folder / Path(getattr(self, field)).expanduser()).resolve()
            if is_file := path.is_file():
                path.open("rb").close()
        except OSError as error:
            self._refuse(field, f"cannot be read: {error.strerror}")
        except (RuntimeError, ValueError):
            self._refuse(field, "is not a valid path")
        if not is_file:
            self._refuse(field, "is not a file; its path is relative to the policy")
        return path

    def _refuse_encrypted(self) -> NoReturn:
        remedy = "decrypt it with: openssl pkey -in FILE -out plain.key"
        self._refuse(self._key_field, f"holds an encrypted key; {remedy}")

    def _refuse(self, field: str, fault: str) -> NoReturn:
        message = f"{field}: {quoted(getattr(self, field))} {fault}"
        raise SectionError([Problem(self.where(field), message)]) from None
