"""The merge gate, the audit and the reviewer's page. They read evidence, and run no check."""
