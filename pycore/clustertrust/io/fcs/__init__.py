"""The FCS format: headers, events, and labelled copies."""
