failures: []
