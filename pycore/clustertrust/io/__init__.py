"""Files: the FCS format, sheets and safe writing."""
