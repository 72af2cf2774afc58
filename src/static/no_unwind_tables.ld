/* No exception ever passes through OpenSSL, and its unwind tables would be read at every start. */
SECTIONS
{
  /DISCARD/ : { *libcrypto.a:*(.eh_frame) *libssl.a:*(.eh_frame) }
}
INSERT BEFORE .eh_frame;
