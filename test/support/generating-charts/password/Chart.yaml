apiVersion: v2
name: password
version: 1.0.0
