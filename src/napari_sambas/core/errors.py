"""What the product says about input that it cannot use, or uses with a reservation."""


class InputError(ValueError):
    """Bad input. The message names the cause and is shown to the user as it is.

    Examples
    --------
    >>> try:
    ...     sambas.open_study("missing.nii.gz")
    ... except sambas.InputError as error:
    ...     print(error)
    missing.nii.gz does not exist: no such file or folder.
    """


class InputWarning(UserWarning):
    """Usable input with something that the user should know, such as unknown left and right.

    Examples
    --------
    To refuse such input:

    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=sambas.InputWarning):
    ...     study = sambas.open_study("sample_data/brain")
    """
