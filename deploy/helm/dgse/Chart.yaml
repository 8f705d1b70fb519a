apiVersion: v2
name: dgse
description: A Dask cluster that trains and compares classifier ensembles with dgse
type: application
version: 2.0.0
appVersion: "2.0.0"
# The sweep's Job uses podFailurePolicy.
kubeVersion: ">=1.26.0-0"
keywords: [dask, machine-learning, ensembles]
