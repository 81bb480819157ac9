"""The numbers by which MySQL and MariaDB report errors and column types.

PyMySQL has names for some of them, but the driver is not imported until a site first connects.
"""

from sitehub_core.sources.sql.dialect import ColumnType

NONE = 0
"""The code given to an exception that carries no MySQL error number."""
SERVER_ERRORS = range(1000, 2000)
"""The error numbers that are sure to have come from the server. The client library's own start at 2000."""

BAD_HANDSHAKE = 1043
DATABASE_DENIED = 1044
UNKNOWN_DATABASE = 1049
NO_SUCH_COLUMN = 1054
NO_SUCH_TABLE = 1146
READ_ONLY_TRANSACTION = 1792
CANNOT_CONNECT = 2003
CONNECTION_LOST = 2013
TLS_REQUIRED = 3159

HANDSHAKE_FAILED = (BAD_HANDSHAKE, CANNOT_CONNECT, CONNECTION_LOST)
# A wrong or expired password, a barred host, an unknown authentication plugin, or a locked account.
LOGIN_REFUSED = (1045, 1130, 1698, 1820, 1862, 2059, 3118, 4151)
# The limit of the whole server, or of the account.
TOO_MANY_CONNECTIONS = (1040, 1203, 1226)
# No right to a table, or to a column.
SELECT_DENIED = (1142, 1143)
# A wait for a lock, MariaDB's statement timeout, or MySQL's.
TIMED_OUT = (1205, 1969, 3024)
# Collations that cannot be mixed, or text that is invalid in a character set.
BAD_TEXT = (1267, 1270, 1271, 1300, 3854, 3988)
# The server is shutting down, has killed the connection, has gone away, or found the connection idle for too long.
CONNECTION_DROPPED = (1053, 1927, 2006, CONNECTION_LOST, 4031)

# DECIMAL, TINY, SHORT, LONG, FLOAT, DOUBLE, LONGLONG, INT24, BIT and NEWDECIMAL.
_NUMBER_TYPES = (0, 1, 2, 3, 4, 5, 8, 9, 16, 246)
# DATE, DATETIME and NEWDATE.
_LOCAL_TIME_TYPES = (10, 12, 14)
_TIMESTAMP_TYPE = 7


def column_type(field_type: int) -> ColumnType:
    """Return the `ColumnType` for a type number in MySQL's description of a result."""
    if field_type in _NUMBER_TYPES:
        return "number"
    if field_type in _LOCAL_TIME_TYPES:
        return "local_time"
    if field_type == _TIMESTAMP_TYPE:
        return "instant"
    return "text"
