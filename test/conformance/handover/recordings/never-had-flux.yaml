accepted:
  ConfigMap default/db:
    managers:
      - helm-controller Apply
    data:
      a: <b>
      mark: db
      text: default
      version: 1.1.0
  ConfigMap default/db-pre:
    managers:
      - helm Apply
  ConfigMap default/db-tes:
    managers:
      - helm Apply
  ConfigMap default/held:
    managers:
      - helm-controller Apply
    data:
      mark: one
      text: default
      version: 1.0.0+<short charts>
  ConfigMap default/private:
    managers:
      - kustomize-controller Apply
    data:
      step: "0"
  ConfigMap default/region:
    managers:
      - kustomize-controller Apply
    data:
      region: north
  ConfigMap default/sized:
    managers:
      - kustomize-controller Apply
    data:
      text: large in north
  ConfigMap flux-system/sizes:
    managers:
      - kustomize-controller Apply
    data:
      size: large
  Deployment default/db:
    managers:
      - helm-controller Apply
    image: example.com/db:1.1.0
  GitRepository flux-system/charts:
    annotations: []
    spec:
      interval: 1h
      ref:
        branch: main
      secretRef:
        name: login
      url: <git>/charts.git
    suspendedBy: []
    status:
      conditions: []
  GitRepository flux-system/flux-system:
    annotations: []
    spec:
      interval: 1m
      ref:
        branch: main
      url: <git>/fleet.git
    suspendedBy: []
    status:
      conditions: []
  HelmRelease default/db:
    annotations: []
    spec:
      chart:
        spec:
          chart: ./db
          sourceRef:
            kind: GitRepository
            name: flux-system
            namespace: flux-system
      commonMetadata:
        labels:
          team: shop
      driftDetection:
        mode: enabled
      install:
        disableWait: true
      interval: 1h
      postRenderers:
        - kustomize:
            images:
              - name: db
                newName: example.com/db
            patches:
              - patch: '[{"op":"add","path":"/data/a","value":"<b>"}]'
                target:
                  kind: ConfigMap
                  name: db
      rollback:
        disableWait: true
      test:
        enable: true
      upgrade:
        disableWait: true
      values:
        "10":
          "9": []
          B: {}
          a:
            - - true
        numbers:
          - 1000000
          - 1.5
          - 1234567.5
          - 0.00001
          - 4611686018427388000
        texts:
          - ""
          - on
          - 1:30
          - 2027-01-05
          - "*"
          - "a: b"
          - <&>
          - é	😀
          - |
            two
            lines
          - a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line
      valuesFrom:
        - kind: Secret
          name: db-values
          targetPath: auth.token
          valuesKey: token
    suspendedBy: []
    status:
      lastAttemptedConfigDigest: sha256:a20ddcc550df00062522faa3ff19b09ff7edde7b4abad541cfe47e670f7713fd
      lastAttemptedReleaseAction: upgrade
      lastAttemptedRevision: 1.1.0
      observedCommonMetadataDigest: sha256:3ad15d481a7463f2d539a849d08b2a9a8169a593a4e9ab44dc581069089ca2d6
      observedPostRenderersDigest: sha256:fcad64912f7e0ac72dc4b8ca1f7bd959263be2ad798d3b76a19756bffac88ad9
      storageNamespace: default
      isObserved: true
      isAttempted: true
      conditions:
        - Ready True
        - Released True
        - TestSuccess True
      history:
        - action: upgrade
          apiVersion: v2
          appVersion: 1.1.0
          chartName: app
          chartVersion: 1.1.0
          configDigest: sha256:a20ddcc550df00062522faa3ff19b09ff7edde7b4abad541cfe47e670f7713fd
          name: db
          namespace: default
          status: deployed
          version: 2
          tests:
            - db-tes Succeeded
          digestMatches: true
        - action: install
          apiVersion: v2
          appVersion: 1.0.0
          chartName: app
          chartVersion: 1.0.0
          configDigest: sha256:a20ddcc550df00062522faa3ff19b09ff7edde7b4abad541cfe47e670f7713fd
          name: db
          namespace: default
          status: superseded
          version: 1
          tests:
            - db-tes Succeeded
          digestMatches: true
      inventory:
        - default_db__ConfigMap
        - default_db__Secret
        - default_db_apps_Deployment
  HelmRelease default/held:
    annotations:
      - fairlead.dev/suspended-at
      - fairlead.dev/suspended-because
    spec:
      chart:
        spec:
          chart: ./app
          reconcileStrategy: Revision
          sourceRef:
            kind: GitRepository
            name: charts
            namespace: flux-system
      install:
        disableWait: true
      interval: 1h
      rollback:
        disableWait: true
      suspend: true
      upgrade:
        disableWait: true
    suspendedBy:
      - fairlead-eject
    status:
      lastAttemptedConfigDigest: sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
      lastAttemptedReleaseAction: install
      lastAttemptedRevision: 1.0.0+<short charts>
      storageNamespace: default
      isObserved: true
      isAttempted: true
      conditions:
        - Ready True
        - Released True
      history:
        - action: install
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0+<short charts>
          configDigest: sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
          name: held
          namespace: default
          status: deployed
          version: 1
          digestMatches: true
      inventory:
        - default_held__ConfigMap
  Kustomization flux-system/flux-system:
    annotations: []
    spec:
      interval: 10m
      path: ./root
      postBuild:
        substitute:
          region: north
          size: small
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
    suspendedBy: []
    status:
      lastAppliedRevision: main@sha1:<commit 2>
      lastAttemptedRevision: main@sha1:<commit 2>
      isObserved: true
      conditions:
        - Ready True
      inventory:
        - _flux-system__Namespace
        - default_held_helm.toolkit.fluxcd.io_HelmRelease
        - default_region__ConfigMap
        - flux-system_charts_source.toolkit.fluxcd.io_GitRepository
        - flux-system_private_kustomize.toolkit.fluxcd.io_Kustomization
        - flux-system_releases_kustomize.toolkit.fluxcd.io_Kustomization
        - flux-system_sized_kustomize.toolkit.fluxcd.io_Kustomization
        - flux-system_sizes__ConfigMap
  Kustomization flux-system/private:
    annotations:
      - fairlead.dev/suspended-at
      - fairlead.dev/suspended-because
    spec:
      interval: 1h
      path: ./private
      prune: true
      sourceRef:
        kind: GitRepository
        name: charts
      suspend: true
    suspendedBy:
      - fairlead-eject
    status:
      lastAppliedRevision: main@sha1:<charts>
      lastAttemptedRevision: main@sha1:<charts>
      isObserved: true
      conditions:
        - Ready True
      inventory:
        - default_private__ConfigMap
  Kustomization flux-system/releases:
    annotations: []
    spec:
      interval: 1h
      path: ./releases
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
      wait: true
    suspendedBy: []
    status:
      lastAppliedRevision: main@sha1:<commit 2>
      lastAttemptedRevision: main@sha1:<commit 2>
      isObserved: true
      conditions:
        - Ready True
      inventory:
        - default_db-values__Secret
        - default_db_helm.toolkit.fluxcd.io_HelmRelease
  Kustomization flux-system/sized:
    annotations: []
    spec:
      interval: 1h
      path: ./sized
      postBuild:
        substitute:
          region: north
        substituteFrom:
          - kind: ConfigMap
            name: sizes
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
    suspendedBy: []
    status:
      lastAppliedRevision: main@sha1:<commit 2>
      lastAttemptedRevision: main@sha1:<commit 2>
      isObserved: true
      conditions:
        - Ready True
      inventory:
        - default_sized__ConfigMap
  Secret default/db:
    managers:
      - helm-controller Apply
    data:
      - password
  Secret default/db-values:
    managers:
      - kustomize-controller Apply
    data:
      - token
  Secret default/sh.helm.release.v1.db.v1:
    status: superseded
    chart: 1.0.0
    labels: []
  Secret default/sh.helm.release.v1.db.v2:
    status: deployed
    chart: 1.1.0
    labels: []
  Secret default/sh.helm.release.v1.held.v1:
    status: deployed
    chart: 1.0.0+<short charts>
    labels: []
  Secret flux-system/login:
    managers:
      - flux Update
    data:
      - password
      - username
verified:
  - digest: sha256:1cf0e23989651a9f333eedf1237eaa7da8d7233b5d7d5804d77c856665dfa343
    configDigest: sha256:a20ddcc550df00062522faa3ff19b09ff7edde7b4abad541cfe47e670f7713fd
    release: '{"name":"db","info":{"first_deployed":"2026-12-31T10:00:10.436723359Z","last_deployed":"2026-12-31T10:00:21.847093391Z","description":"Upgrade complete","status":"deployed","notes":"Run <this> & that."},"chart":{"metadata":{"name":"app","version":"1.1.0","keywords":["cache"],"maintainers":[{"name":"team","url":"https://example.com/?a&b"}],"apiVersion":"v2","appVersion":"1.1.0","annotations":{"9":"3","10":"2","z":"1"}}},"config":{"10":{"9":[],"B":{},"a":[[true]]},"auth":{"token":"not-a-real-token"},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"manifest":"---\n# Source: app/templates/secret.yaml\napiVersion: v1\ndata:\n  password: UmJzc1dPTndtT01vQzl6OQ==\nkind: Secret\nmetadata:\n  name: db\n  labels:\n    team: shop\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  a: \"<b>\"\n  mark: db\n  text: default\n  version: \"1.1.0\"\nkind: ConfigMap\nmetadata:\n  name: db\n  labels:\n    team: shop\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n\n---\n# Source: app/templates/secret.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: db\n  labels:\n    team: shop\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\nspec:\n  selector:\n    matchLabels:\n      app: db\n  template:\n    metadata:\n      annotations:\n        checksum: dd1518ebd5275dc63e286614c97d5c7665743370ffc7514e1ab1a3a6c4e933e4\n      labels:\n        app: db\n    spec:\n      containers:\n      - image: example.com/db:1.1.0\n        name: db\n\n","hooks":[{"name":"db-tes","kind":"ConfigMap","path":"app/templates/hook-maps.yaml","manifest":"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations:\n    helm.sh/hook: test\n    helm.sh/hook-weight: \"-1\"\n  name: db-tes\n  labels:\n    team: shop\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default","events":["test"],"last_run":{"started_at":"2026-12-31T10:00:23.025192894Z","completed_at":"2026-12-31T10:00:23.069557531Z","phase":"Succeeded"},"weight":-1,"delete_policies":["before-hook-creation"]},{"name":"db-pre","kind":"ConfigMap","path":"app/templates/hook-maps.yaml","manifest":"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations:\n    helm.sh/hook: \"pre-install,pre-upgrade\"\n    helm.sh/hook-weight: \"-1\"\n  name: db-pre\n  labels:\n    team: shop\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n","events":["pre-install","pre-upgrade"],"last_run":{"started_at":"2026-12-31T10:00:22.31085392Z","completed_at":"2026-12-31T10:00:22.365496816Z","phase":"Succeeded"},"weight":-1,"delete_policies":["before-hook-creation"]}],"version":2,"namespace":"default","apply_method":"ssa"}'
specs:
  - spec: '{"chart":{"spec":{"chart":"./db","reconcileStrategy":"ChartVersion","sourceRef":{"kind":"GitRepository","name":"flux-system","namespace":"flux-system"},"version":"*"}},"commonMetadata":{"labels":{"team":"shop"}},"driftDetection":{"mode":"enabled"},"install":{"disableWait":true},"interval":"1h","postRenderers":[{"kustomize":{"images":[{"name":"db","newName":"example.com/db"}],"patches":[{"patch":"[{\"op\":\"add\",\"path\":\"/data/a\",\"value\":\"<b>\"}]","target":{"kind":"ConfigMap","name":"db"}}]}}],"rollback":{"disableWait":true},"test":{"enable":true},"upgrade":{"disableWait":true},"values":{"10":{"9":[],"B":{},"a":[[true]]},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"valuesFrom":[{"kind":"Secret","name":"db-values","targetPath":"auth.token","valuesKey":"token"}]}'
    digests:
      observedPostRenderersDigest: sha256:fcad64912f7e0ac72dc4b8ca1f7bd959263be2ad798d3b76a19756bffac88ad9
      observedCommonMetadataDigest: sha256:3ad15d481a7463f2d539a849d08b2a9a8169a593a4e9ab44dc581069089ca2d6
left: []
