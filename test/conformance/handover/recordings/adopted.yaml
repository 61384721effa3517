accepted:
  ConfigMap default/by-revision:
    managers:
      - helm-controller Apply
    data:
      mark: one
      text: step 3
      version: 1.0.0+<short charts>.1
  ConfigMap default/data:
    managers:
      - kustomize-controller Apply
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
  ConfigMap default/failed:
    managers:
      - helm-controller Apply
    data:
      mark: one
      text: default
      version: 1.0.0
  ConfigMap default/follows:
    managers:
      - kustomize-controller Apply
    data:
      step: "2"
  ConfigMap default/frozen:
    managers:
      - kustomize-controller Apply
    data:
      step: "0"
  ConfigMap default/packed:
    managers:
      - helm-controller Apply
    data:
      mark: one
      text: step 3
      version: 1.0.0+<short chart digest>
  ConfigMap default/parent:
    managers:
      - kustomize-controller Apply
  ConfigMap default/paused:
    managers:
      - kustomize-controller Apply
    data:
      step: "0"
  ConfigMap default/private:
    managers:
      - kustomize-controller Apply
    data:
      step: "0"
  ConfigMap default/rolled:
    managers:
      - helm-controller Apply
    data:
      mark: one
      text: step 2
      version: 1.0.0
  ConfigMap default/untouched:
    managers:
      - helm-controller Apply
    data:
      mark: one
      text: prod
      version: 1.0.0+2
  Deployment default/db:
    managers:
      - helm-controller Apply
    image: example.com/db:1.1.0
  Deployment default/rolled:
    managers:
      - helm-controller Apply
    image: web:2
  Deployment default/web:
    managers:
      - kustomize-controller Apply
    image: web:2
  GitRepository flux-system/charts:
    annotations: []
    spec:
      interval: 1h
      ref:
        branch: main
      secretRef:
        name: login
      timeout: 60s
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
      timeout: 60s
      url: <git>/fleet.git
    suspendedBy: []
    status:
      conditions: []
  HelmChart flux-system/default-untouched:
    annotations: []
    generation: 1
    spec:
      chart: ./app
      interval: 1m
      reconcileStrategy: ChartVersion
      sourceRef:
        kind: GitRepository
        name: charts
      suspend: true
      valuesFiles:
        - app/values.yaml
        - prod.yaml
      version: 1.x
    suspendedBy:
      - helm-controller
    status:
      isObserved: false
      conditions: []
  HelmRelease default/by-revision:
    annotations:
      - reconcile.fluxcd.io/forceAt
    spec:
      chart:
        spec:
          chart: ./app
          reconcileStrategy: Revision
          sourceRef:
            kind: GitRepository
            name: charts
            namespace: flux-system
          valuesFiles:
            - app/values.yaml
            - prod.yaml
          version: "*"
      install:
        disableWait: true
      interval: 1h
      rollback:
        disableWait: true
      upgrade:
        disableWait: true
      values:
        text: step 3
    suspendedBy: []
    status:
      lastAttemptedConfigDigest: sha256:a045ab22ffd3eb31f4b135e5cc52cf5640f7e4346eaa549c877d6ed0fe656900
      lastAttemptedReleaseAction: upgrade
      lastAttemptedRevision: 1.0.0+<short charts>.1
      lastHandledForceAt: once
      storageNamespace: default
      isObserved: true
      isAttempted: true
      conditions:
        - Ready True
        - Released True
      history:
        - action: upgrade
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0+<short charts>.1
          configDigest: sha256:a045ab22ffd3eb31f4b135e5cc52cf5640f7e4346eaa549c877d6ed0fe656900
          name: by-revision
          namespace: default
          status: deployed
          version: 4
          digestMatches: true
        - action: upgrade
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0+<short charts>.1
          configDigest: sha256:ff8229caf2f1a2c7f1e4a111a33d399a3b9cb958e612864b201fc904c535bade
          name: by-revision
          namespace: default
          status: superseded
          version: 3
          digestMatches: true
      inventory:
        - default_by-revision__ConfigMap
  HelmRelease default/db:
    annotations: []
    spec:
      chart:
        spec:
          chart: ./db
          reconcileStrategy: ChartVersion
          sourceRef:
            kind: GitRepository
            name: flux-system
            namespace: flux-system
          version: "*"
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
  HelmRelease default/failed:
    annotations: []
    spec:
      chart:
        spec:
          chart: ./app
          reconcileStrategy: ChartVersion
          sourceRef:
            kind: GitRepository
            name: charts
            namespace: flux-system
          version: "*"
      install:
        disableWait: true
      interval: 1h
      rollback:
        disableWait: true
      upgrade:
        disableWait: true
        remediation:
          remediateLastFailure: true
      values:
        extra:
          - apiVersion: v1
            data:
              not a key: ""
            kind: ConfigMap
            metadata:
              name: refused
              namespace: default
    suspendedBy: []
    status:
      lastAttemptedConfigDigest: sha256:24149ff370c2e597afe66e6b0f80dafb3786dac37929ecc168231a066cf17bf5
      lastAttemptedReleaseAction: upgrade
      lastAttemptedRevision: 1.0.0
      storageNamespace: default
      upgradeFailures: 1
      isObserved: true
      isAttempted: true
      conditions:
        - Ready False
        - Released False
        - Remediated True
      history:
        - action: rollback
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0
          configDigest: sha256:e5701ba3c04ac92980d9617511c40868c1af1c75de6b9cf5b3561ab658879cef
          name: failed
          namespace: default
          status: deployed
          version: 3
          digestMatches: true
        - action: upgrade
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0
          configDigest: sha256:24149ff370c2e597afe66e6b0f80dafb3786dac37929ecc168231a066cf17bf5
          name: failed
          namespace: default
          status: failed
          version: 2
          digestMatches: true
        - action: install
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0
          configDigest: sha256:e5701ba3c04ac92980d9617511c40868c1af1c75de6b9cf5b3561ab658879cef
          name: failed
          namespace: default
          status: superseded
          version: 1
          digestMatches: true
      inventory:
        - default_failed__ConfigMap
        - default_refused__ConfigMap
  HelmRelease default/packed:
    annotations: []
    spec:
      chartRef:
        kind: OCIRepository
        name: packed
        namespace: flux-system
      install:
        disableWait: true
      interval: 1h
      rollback:
        disableWait: true
      upgrade:
        disableWait: true
      values:
        text: step 3
    suspendedBy: []
    status:
      lastAttemptedConfigDigest: sha256:a045ab22ffd3eb31f4b135e5cc52cf5640f7e4346eaa549c877d6ed0fe656900
      lastAttemptedReleaseAction: upgrade
      lastAttemptedRevision: 1.0.0+<short chart digest>
      lastAttemptedRevisionDigest: sha256:<chart digest>
      storageNamespace: default
      isObserved: true
      isAttempted: true
      conditions:
        - Ready True
        - Released True
      history:
        - action: upgrade
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0+<short chart digest>
          configDigest: sha256:a045ab22ffd3eb31f4b135e5cc52cf5640f7e4346eaa549c877d6ed0fe656900
          name: packed
          namespace: default
          ociDigest: sha256:<chart digest>
          status: deployed
          version: 4
          digestMatches: true
        - action: upgrade
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0+<short chart digest>
          configDigest: sha256:ff8229caf2f1a2c7f1e4a111a33d399a3b9cb958e612864b201fc904c535bade
          name: packed
          namespace: default
          ociDigest: sha256:<chart digest>
          status: superseded
          version: 3
          digestMatches: true
      inventory:
        - default_packed__ConfigMap
  HelmRelease default/rolled:
    annotations:
      - fairlead.dev/suspended-at
      - fairlead.dev/suspended-because
    spec:
      chart:
        spec:
          chart: ./app
          reconcileStrategy: ChartVersion
          sourceRef:
            kind: GitRepository
            name: charts
            namespace: flux-system
          version: "*"
      install:
        disableWait: true
      interval: 1h
      rollback:
        disableWait: true
      suspend: true
      upgrade:
        disableWait: true
      values:
        image: web:3
        text: step 3
    suspendedBy:
      - fairlead-eject
    status:
      lastAttemptedConfigDigest: sha256:8caa7e36965d94ef55a9d1faded9c920231b594465180d014a0e412763e260bc
      lastAttemptedReleaseAction: upgrade
      lastAttemptedRevision: 1.0.0
      storageNamespace: default
      isObserved: true
      isAttempted: true
      conditions:
        - Ready True
        - Released True
      history:
        - action: upgrade
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0
          configDigest: sha256:8caa7e36965d94ef55a9d1faded9c920231b594465180d014a0e412763e260bc
          name: rolled
          namespace: default
          status: deployed
          version: 5
          digestMatches: true
        - action: upgrade
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0
          configDigest: sha256:66bdea66f31ae8461effdc9715a859dfb32db6e73a778e53dc0a1776e5b4847d
          name: rolled
          namespace: default
          status: superseded
          version: 4
          digestMatches: true
      inventory:
        - default_rolled__ConfigMap
        - default_rolled_apps_Deployment
  HelmRelease default/untouched:
    annotations: []
    spec:
      chart:
        spec:
          chart: ./app
          reconcileStrategy: ChartVersion
          sourceRef:
            kind: GitRepository
            name: charts
            namespace: flux-system
          valuesFiles:
            - app/values.yaml
            - prod.yaml
          version: 1.x
      install:
        disableWait: true
      interval: 1h
      rollback:
        disableWait: true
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
    suspendedBy: []
    status:
      lastAttemptedConfigDigest: sha256:1aca279b645417bd33d9e7b2601ef2e3e92733d98caefd53d56a83b4ba747c47
      lastAttemptedReleaseAction: upgrade
      lastAttemptedRevision: 1.0.0+2
      storageNamespace: default
      isObserved: true
      isAttempted: true
      conditions:
        - Ready True
        - Released True
      history:
        - action: upgrade
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0+2
          configDigest: sha256:1aca279b645417bd33d9e7b2601ef2e3e92733d98caefd53d56a83b4ba747c47
          name: untouched
          namespace: default
          status: deployed
          version: 2
          digestMatches: true
        - action: install
          apiVersion: v2
          chartName: app
          chartVersion: 1.0.0+1
          configDigest: sha256:1aca279b645417bd33d9e7b2601ef2e3e92733d98caefd53d56a83b4ba747c47
          name: untouched
          namespace: default
          status: superseded
          version: 1
          digestMatches: true
      inventory:
        - default_untouched__ConfigMap
  Kustomization flux-system/data:
    annotations:
      - fairlead.dev/suspended-at
      - fairlead.dev/suspended-because
    spec:
      force: false
      interval: 1h
      path: ./data
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
      suspend: true
    suspendedBy:
      - fairlead-eject
    status:
      lastAppliedRevision: main@sha1:<commit 4>
      lastAttemptedRevision: main@sha1:<commit 4>
      isObserved: true
      conditions:
        - Ready False
      inventory:
        - default_data__ConfigMap
        - default_data__PersistentVolumeClaim
  Kustomization flux-system/dropped:
    annotations:
      - fairlead.dev/suspended-at
      - fairlead.dev/suspended-because
    spec:
      force: false
      interval: 1h
      path: ./dropped
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
      suspend: true
    suspendedBy:
      - fairlead-eject
    status:
      lastAppliedRevision: main@sha1:<commit 4>
      lastAttemptedRevision: main@sha1:<commit 4>
      isObserved: true
      conditions:
        - Ready False
      inventory:
        - default_dropped__PersistentVolumeClaim
  Kustomization flux-system/flux-system:
    annotations: []
    spec:
      force: false
      interval: 10m
      path: ./root
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
    suspendedBy: []
    status:
      lastAppliedRevision: main@sha1:<commit 4>
      lastAttemptedRevision: main@sha1:<commit 4>
      isObserved: true
      conditions:
        - Ready True
      inventory:
        - flux-system_charts_source.toolkit.fluxcd.io_GitRepository
        - flux-system_data_kustomize.toolkit.fluxcd.io_Kustomization
        - flux-system_follows_kustomize.toolkit.fluxcd.io_Kustomization
        - flux-system_frozen_kustomize.toolkit.fluxcd.io_Kustomization
        - flux-system_parent_kustomize.toolkit.fluxcd.io_Kustomization
        - flux-system_paused_kustomize.toolkit.fluxcd.io_Kustomization
        - flux-system_private_kustomize.toolkit.fluxcd.io_Kustomization
        - flux-system_releases_kustomize.toolkit.fluxcd.io_Kustomization
        - flux-system_web_kustomize.toolkit.fluxcd.io_Kustomization
  Kustomization flux-system/follows:
    annotations: []
    spec:
      force: false
      interval: 1h
      path: ./follows
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
    suspendedBy: []
    status:
      lastAppliedRevision: main@sha1:<commit 4>
      lastAttemptedRevision: main@sha1:<commit 4>
      isObserved: true
      conditions:
        - Ready True
      inventory:
        - default_follows__ConfigMap
  Kustomization flux-system/frozen:
    annotations:
      - fairlead.dev/suspended-at
      - fairlead.dev/suspended-because
      - kustomize.toolkit.fluxcd.io/reconcile
    spec:
      force: false
      interval: 1h
      path: ./frozen
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
      suspend: true
    suspendedBy:
      - fairlead-eject
    status:
      lastAppliedRevision: main@sha1:<commit 2>
      lastAttemptedRevision: main@sha1:<commit 2>
      isObserved: true
      conditions:
        - Ready True
      inventory:
        - default_frozen__ConfigMap
  Kustomization flux-system/parent:
    annotations:
      - fairlead.dev/suspended-at
      - fairlead.dev/suspended-because
    spec:
      force: false
      interval: 1h
      path: ./parent
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
      suspend: true
    suspendedBy:
      - fairlead-eject
    status:
      lastAppliedRevision: main@sha1:<commit 4>
      lastAttemptedRevision: main@sha1:<commit 4>
      isObserved: true
      conditions:
        - Ready False
      inventory:
        - default_parent__ConfigMap
        - flux-system_dropped_kustomize.toolkit.fluxcd.io_Kustomization
  Kustomization flux-system/paused:
    annotations:
      - fairlead.dev/suspended-at
      - fairlead.dev/suspended-because
    spec:
      force: false
      interval: 1h
      path: ./paused
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
      suspend: true
    suspendedBy:
      - fairlead-eject
      - flux
    status:
      lastAppliedRevision: main@sha1:<commit 2>
      lastAttemptedRevision: main@sha1:<commit 2>
      isObserved: true
      conditions:
        - Ready True
      inventory:
        - default_paused__ConfigMap
  Kustomization flux-system/private:
    annotations: []
    spec:
      force: false
      interval: 1h
      path: ./private
      prune: true
      sourceRef:
        kind: GitRepository
        name: charts
    suspendedBy: []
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
      force: false
      interval: 1h
      path: ./releases
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
    suspendedBy: []
    status:
      lastAppliedRevision: main@sha1:<commit 4>
      lastAttemptedRevision: main@sha1:<commit 4>
      isObserved: true
      conditions:
        - Ready True
      inventory:
        - default_by-revision_helm.toolkit.fluxcd.io_HelmRelease
        - default_db-values__Secret
        - default_db_helm.toolkit.fluxcd.io_HelmRelease
        - default_failed_helm.toolkit.fluxcd.io_HelmRelease
        - default_packed_helm.toolkit.fluxcd.io_HelmRelease
        - default_rolled_helm.toolkit.fluxcd.io_HelmRelease
        - default_untouched_helm.toolkit.fluxcd.io_HelmRelease
        - flux-system_packed_source.toolkit.fluxcd.io_OCIRepository
  Kustomization flux-system/web:
    annotations:
      - fairlead.dev/suspended-at
      - fairlead.dev/suspended-because
    spec:
      force: false
      interval: 1h
      path: ./web
      prune: true
      sourceRef:
        kind: GitRepository
        name: flux-system
      suspend: true
    suspendedBy:
      - fairlead-eject
    status:
      lastAppliedRevision: main@sha1:<commit 3>
      lastAttemptedRevision: main@sha1:<commit 3>
      isObserved: true
      conditions:
        - Ready True
      inventory:
        - default_web_apps_Deployment
  OCIRepository flux-system/packed:
    annotations: []
    spec:
      insecure: true
      interval: 1h
      provider: generic
      ref:
        tag: 1.0.0
      timeout: 60s
      url: oci://<registry>app
    suspendedBy: []
    status:
      conditions: []
  PersistentVolumeClaim default/data:
    managers:
      - kustomize-controller Apply
  PersistentVolumeClaim default/dropped:
    managers:
      - kustomize-controller Apply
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
  Secret default/sh.helm.release.v1.by-revision.v1:
    status: superseded
    chart: 1.0.0+<short charts>.1
    labels: []
  Secret default/sh.helm.release.v1.by-revision.v2:
    status: superseded
    chart: 1.0.0+<short charts>.1
    labels: []
  Secret default/sh.helm.release.v1.by-revision.v3:
    status: superseded
    chart: 1.0.0+<short charts>.1
    labels: []
  Secret default/sh.helm.release.v1.by-revision.v4:
    status: deployed
    chart: 1.0.0+<short charts>.1
    labels: []
  Secret default/sh.helm.release.v1.db.v1:
    status: superseded
    chart: 1.0.0
    labels: []
  Secret default/sh.helm.release.v1.db.v2:
    status: deployed
    chart: 1.1.0
    labels: []
  Secret default/sh.helm.release.v1.failed.v1:
    status: superseded
    chart: 1.0.0
    labels: []
  Secret default/sh.helm.release.v1.failed.v2:
    status: failed
    chart: 1.0.0
    labels: []
  Secret default/sh.helm.release.v1.failed.v3:
    status: deployed
    chart: 1.0.0
    labels: []
  Secret default/sh.helm.release.v1.packed.v1:
    status: superseded
    chart: 1.0.0+<short chart digest>
    labels: []
  Secret default/sh.helm.release.v1.packed.v2:
    status: superseded
    chart: 1.0.0+<short chart digest>
    labels: []
  Secret default/sh.helm.release.v1.packed.v3:
    status: superseded
    chart: 1.0.0+<short chart digest>
    labels: []
  Secret default/sh.helm.release.v1.packed.v4:
    status: deployed
    chart: 1.0.0+<short chart digest>
    labels: []
  Secret default/sh.helm.release.v1.rolled.v1:
    status: superseded
    chart: 1.0.0
    labels: []
  Secret default/sh.helm.release.v1.rolled.v2:
    status: superseded
    chart: 1.0.0
    labels: []
  Secret default/sh.helm.release.v1.rolled.v3:
    status: superseded
    chart: 1.0.0
    labels: []
  Secret default/sh.helm.release.v1.rolled.v4:
    status: superseded
    chart: 1.0.0
    labels: []
  Secret default/sh.helm.release.v1.rolled.v5:
    status: deployed
    chart: 1.0.0
    labels: []
  Secret default/sh.helm.release.v1.untouched.v1:
    status: superseded
    chart: 1.0.0+1
    labels: []
  Secret default/sh.helm.release.v1.untouched.v2:
    status: deployed
    chart: 1.0.0+2
    labels: []
  Secret flux-system/login:
    managers:
      - kubectl-create Update
    data:
      - password
      - username
verified:
  - digest: sha256:f24caa3c1b63e330caed903d7ef8c66ee123844feff52c3a1cfba07d95dc6d76
    configDigest: sha256:a5cd2eb6ef9a8f0156e91e61cc23a53796b8be889c655c2924de67881670d423
    release: '{"name":"by-revision","info":{"first_deployed":"2026-12-31T09:57:12.698921064Z","last_deployed":"2026-12-31T09:57:32.281765648Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0+6ebceab3d2b5.1","apiVersion":"v2"}},"config":{"text":"step 1"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 1\n  version: 1.0.0+6ebceab3d2b5.1\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: by-revision\n    helm.toolkit.fluxcd.io/namespace: default\n  name: by-revision\n\n","version":2,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:886b3587d6e6f5777d3a2d6c8b0640450191447b0199ef85bebc653ecbca8c03
    configDigest: sha256:c0768bf57a300a88da6a81f6569016231d29aa83ec7d00258402bbb9e0a4a00b
    release: '{"name":"by-revision","info":{"first_deployed":"2026-12-31T09:57:12.698921064Z","last_deployed":"2026-12-31T09:57:12.698921064Z","description":"Install complete","status":"superseded"},"chart":{"metadata":{"name":"app","version":"1.0.0+6ebceab3d2b5.1","apiVersion":"v2"}},"config":{"text":"step 0"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 0\n  version: 1.0.0+6ebceab3d2b5.1\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: by-revision\n    helm.toolkit.fluxcd.io/namespace: default\n  name: by-revision\n\n","version":1,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:ca91319e60d3eeabd50c7de2f472da54911d4e8abb44dc14e798631f6f189744
    configDigest: sha256:a20ddcc550df00062522faa3ff19b09ff7edde7b4abad541cfe47e670f7713fd
    release: '{"name":"db","info":{"first_deployed":"2026-12-31T09:57:13.278080677Z","last_deployed":"2026-12-31T09:57:13.278080677Z","description":"Install complete","status":"deployed","notes":"Run <this> & that."},"chart":{"metadata":{"name":"app","version":"1.0.0","keywords":["cache"],"maintainers":[{"name":"team","url":"https://example.com/?a&b"}],"apiVersion":"v2","appVersion":"1.0.0","annotations":{"9":"3","10":"2","z":"1"}}},"config":{"10":{"9":[],"B":{},"a":[[true]]},"auth":{"token":"not-a-real-token"},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"manifest":"---\n# Source: app/templates/secret.yaml\napiVersion: v1\ndata:\n  password: SHgxSWVhVkR1cHhlbjJyUA==\nkind: Secret\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n    team: shop\n  name: db\n---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  a: <b>\n  mark: db\n  text: default\n  version: 1.0.0\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n    team: shop\n  name: db\n\n---\n# Source: app/templates/secret.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n    team: shop\n  name: db\nspec:\n  selector:\n    matchLabels:\n      app: db\n  template:\n    metadata:\n      annotations:\n        checksum: 47f5d95b648a827488d64b749bde44eef92727c06e5ca439e9a30993d39b86dc\n      labels:\n        app: db\n    spec:\n      containers:\n      - image: example.com/db:1.0.0\n        name: db\n\n","hooks":[{"name":"db-tes","kind":"ConfigMap","path":"app/templates/hook-maps.yaml","manifest":"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations:\n    helm.sh/hook: test\n    helm.sh/hook-weight: \"-1\"\n  labels:\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n    team: shop\n  name: db-tes","events":["test"],"last_run":{"started_at":"2026-12-31T09:57:14.851930999Z","completed_at":"2026-12-31T09:57:14.883628176Z","phase":"Succeeded"},"weight":-1,"delete_policies":["before-hook-creation"]},{"name":"db-pre","kind":"ConfigMap","path":"app/templates/hook-maps.yaml","manifest":"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations:\n    helm.sh/hook: pre-install,pre-upgrade\n    helm.sh/hook-weight: \"-1\"\n  labels:\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n    team: shop\n  name: db-pre\n","events":["pre-install","pre-upgrade"],"last_run":{"started_at":"2026-12-31T09:57:14.386849502Z","completed_at":"2026-12-31T09:57:14.416454314Z","phase":"Succeeded"},"weight":-1,"delete_policies":["before-hook-creation"]}],"version":1,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:a0029bc2beff71e8b38be7ab44fe102bbd23eb8f42eb0d2ee8ebe41d41d6a8de
    configDigest: sha256:e5701ba3c04ac92980d9617511c40868c1af1c75de6b9cf5b3561ab658879cef
    release: '{"name":"failed","info":{"first_deployed":"2026-12-31T09:57:12.437462019Z","last_deployed":"2026-12-31T09:57:12.437462019Z","description":"Install complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0","apiVersion":"v2"}},"config":{"extra":[]},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: default\n  version: 1.0.0\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: failed\n    helm.toolkit.fluxcd.io/namespace: default\n  name: failed\n\n","version":1,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:81b3734f834128f3fcddd4c65aca05d0b68c873d18fe7cc7f5f537714fb2fb8f
    configDigest: sha256:a5cd2eb6ef9a8f0156e91e61cc23a53796b8be889c655c2924de67881670d423
    ociDigest: sha256:3f6a9d3cd77b7b01b1d83552c97f204cd975f5d745a62b2ca628ee5b987e6e69
    release: '{"name":"packed","info":{"first_deployed":"2026-12-31T09:57:12.462794028Z","last_deployed":"2026-12-31T09:57:32.105459654Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0+3f6a9d3cd77b","apiVersion":"v2"}},"config":{"text":"step 1"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 1\n  version: 1.0.0+3f6a9d3cd77b\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: packed\n    helm.toolkit.fluxcd.io/namespace: default\n  name: packed\n\n","version":2,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:fc7d72e723ffd20bf3319d8f93fe9fddb23a78d8b45f72b1f747f7d1d7b8a430
    configDigest: sha256:c0768bf57a300a88da6a81f6569016231d29aa83ec7d00258402bbb9e0a4a00b
    ociDigest: sha256:3f6a9d3cd77b7b01b1d83552c97f204cd975f5d745a62b2ca628ee5b987e6e69
    release: '{"name":"packed","info":{"first_deployed":"2026-12-31T09:57:12.462794028Z","last_deployed":"2026-12-31T09:57:12.462794028Z","description":"Install complete","status":"superseded"},"chart":{"metadata":{"name":"app","version":"1.0.0+3f6a9d3cd77b","apiVersion":"v2"}},"config":{"text":"step 0"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 0\n  version: 1.0.0+3f6a9d3cd77b\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: packed\n    helm.toolkit.fluxcd.io/namespace: default\n  name: packed\n\n","version":1,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:84c52299d105f9e668a630acddd93986fe41274906c224f4792e6c609d34aab4
    configDigest: sha256:b548cb1b6703af694d886ad112ac14e47d1e1af911e8e1f788fcf4331d46576e
    release: '{"name":"rolled","info":{"first_deployed":"2026-12-31T09:57:13.207499504Z","last_deployed":"2026-12-31T09:57:32.551609326Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0","apiVersion":"v2"}},"config":{"image":"web:1","text":"step 1"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 1\n  version: 1.0.0\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: rolled\n    helm.toolkit.fluxcd.io/namespace: default\n  name: rolled\n\n---\n# Source: app/templates/deployment.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: rolled\n    helm.toolkit.fluxcd.io/namespace: default\n  name: rolled\nspec:\n  replicas: 1\n  selector:\n    matchLabels:\n      app: rolled\n  template:\n    metadata:\n      labels:\n        app: rolled\n    spec:\n      containers:\n      - image: web:1\n        name: web\n\n","version":2,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:80f39efcec5df52fdd3028f3ce7123910e4f959ccfa4ed68ba6ba9f80238ef60
    configDigest: sha256:953f953214107854f69fed0d2183b3e1c28b4f14bab97b429d9e880b53d9a727
    release: '{"name":"rolled","info":{"first_deployed":"2026-12-31T09:57:13.207499504Z","last_deployed":"2026-12-31T09:57:13.207499504Z","description":"Install complete","status":"superseded"},"chart":{"metadata":{"name":"app","version":"1.0.0","apiVersion":"v2"}},"config":{"image":"web:0","text":"step 0"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 0\n  version: 1.0.0\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: rolled\n    helm.toolkit.fluxcd.io/namespace: default\n  name: rolled\n\n---\n# Source: app/templates/deployment.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: rolled\n    helm.toolkit.fluxcd.io/namespace: default\n  name: rolled\nspec:\n  replicas: 1\n  selector:\n    matchLabels:\n      app: rolled\n  template:\n    metadata:\n      labels:\n        app: rolled\n    spec:\n      containers:\n      - image: web:0\n        name: web\n\n","version":1,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:b3d7e4686709c56e462d705bedb36ee6c82d3a500217e8dc0f96f7f813b75ccd
    configDigest: sha256:1aca279b645417bd33d9e7b2601ef2e3e92733d98caefd53d56a83b4ba747c47
    release: '{"name":"untouched","info":{"first_deployed":"2026-12-31T09:57:13.635952817Z","last_deployed":"2026-12-31T09:57:33.004707078Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0+2","apiVersion":"v2"}},"config":{"10":{"9":[],"B":{},"a":[[true]]},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: prod\n  version: 1.0.0+2\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: untouched\n    helm.toolkit.fluxcd.io/namespace: default\n  name: untouched\n\n","version":2,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:6fb5501d8b49c456a13a48813be322c5c95b07cbeb95ead564eef62c5577574c
    configDigest: sha256:1aca279b645417bd33d9e7b2601ef2e3e92733d98caefd53d56a83b4ba747c47
    release: '{"name":"untouched","info":{"first_deployed":"2026-12-31T09:57:13.635952817Z","last_deployed":"2026-12-31T09:57:13.635952817Z","description":"Install complete","status":"superseded"},"chart":{"metadata":{"name":"app","version":"1.0.0+1","apiVersion":"v2"}},"config":{"10":{"9":[],"B":{},"a":[[true]]},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: prod\n  version: 1.0.0+1\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: untouched\n    helm.toolkit.fluxcd.io/namespace: default\n  name: untouched\n\n","version":1,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:b068dedfbf007f0e014a17c909d948fb50bb319ae88e067ed7262dbc9b7316fb
    configDigest: sha256:a045ab22ffd3eb31f4b135e5cc52cf5640f7e4346eaa549c877d6ed0fe656900
    release: '{"name":"by-revision","info":{"first_deployed":"2026-12-31T09:57:12.698921064Z","last_deployed":"2026-12-31T09:58:45.684408988Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0+6ebceab3d2b5.1","apiVersion":"v2"}},"config":{"text":"step 3"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: by-revision\n  labels:\n    helm.toolkit.fluxcd.io/name: by-revision\n    helm.toolkit.fluxcd.io/namespace: default\ndata:\n  mark: one\n  text: step 3\n  version: \"1.0.0+6ebceab3d2b5.1\"\n\n","version":4,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:055f854b518694b7081b3eb43cde3014f922a4578e49207cb36e8e99713a7e63
    configDigest: sha256:a20ddcc550df00062522faa3ff19b09ff7edde7b4abad541cfe47e670f7713fd
    release: '{"name":"db","info":{"first_deployed":"2026-12-31T09:57:13.278080677Z","last_deployed":"2026-12-31T09:58:39.10504988Z","description":"Upgrade complete","status":"deployed","notes":"Run <this> & that."},"chart":{"metadata":{"name":"app","version":"1.1.0","keywords":["cache"],"maintainers":[{"name":"team","url":"https://example.com/?a&b"}],"apiVersion":"v2","appVersion":"1.1.0","annotations":{"9":"3","10":"2","z":"1"}}},"config":{"10":{"9":[],"B":{},"a":[[true]]},"auth":{"token":"not-a-real-token"},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"manifest":"---\n# Source: app/templates/secret.yaml\napiVersion: v1\ndata:\n  password: SHgxSWVhVkR1cHhlbjJyUA==\nkind: Secret\nmetadata:\n  name: db\n  labels:\n    team: shop\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  a: \"<b>\"\n  mark: db\n  text: default\n  version: \"1.1.0\"\nkind: ConfigMap\nmetadata:\n  name: db\n  labels:\n    team: shop\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n\n---\n# Source: app/templates/secret.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: db\n  labels:\n    team: shop\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\nspec:\n  selector:\n    matchLabels:\n      app: db\n  template:\n    metadata:\n      annotations:\n        checksum: \"47f5d95b648a827488d64b749bde44eef92727c06e5ca439e9a30993d39b86dc\"\n      labels:\n        app: db\n    spec:\n      containers:\n      - image: example.com/db:1.1.0\n        name: db\n\n","hooks":[{"name":"db-tes","kind":"ConfigMap","path":"app/templates/hook-maps.yaml","manifest":"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations:\n    helm.sh/hook: test\n    helm.sh/hook-weight: \"-1\"\n  name: db-tes\n  labels:\n    team: shop\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default","events":["test"],"last_run":{"started_at":"2026-12-31T09:58:40.094926609Z","completed_at":"2026-12-31T09:58:40.135306219Z","phase":"Succeeded"},"weight":-1,"delete_policies":["before-hook-creation"]},{"name":"db-pre","kind":"ConfigMap","path":"app/templates/hook-maps.yaml","manifest":"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations:\n    helm.sh/hook: \"pre-install,pre-upgrade\"\n    helm.sh/hook-weight: \"-1\"\n  name: db-pre\n  labels:\n    team: shop\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n","events":["pre-install","pre-upgrade"],"last_run":{"started_at":"2026-12-31T09:58:39.379618707Z","completed_at":"2026-12-31T09:58:39.609446691Z","phase":"Succeeded"},"weight":-1,"delete_policies":["before-hook-creation"]}],"version":2,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:1552c021c42f61601bff4c3e8825485374bbf09e8ffe7908268cb957f048974a
    configDigest: sha256:a045ab22ffd3eb31f4b135e5cc52cf5640f7e4346eaa549c877d6ed0fe656900
    ociDigest: sha256:3f6a9d3cd77b7b01b1d83552c97f204cd975f5d745a62b2ca628ee5b987e6e69
    release: '{"name":"packed","info":{"first_deployed":"2026-12-31T09:57:12.462794028Z","last_deployed":"2026-12-31T09:58:45.597971448Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0+3f6a9d3cd77b","apiVersion":"v2"}},"config":{"text":"step 3"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: packed\n  labels:\n    helm.toolkit.fluxcd.io/name: packed\n    helm.toolkit.fluxcd.io/namespace: default\ndata:\n  mark: one\n  text: step 3\n  version: \"1.0.0+3f6a9d3cd77b\"\n\n","version":4,"namespace":"default","apply_method":"ssa"}'
  - digest: sha256:44ea8b68c20f945b428f7954685cc4d0fa9dee1a1e015a97295b5f3d2c533740
    configDigest: sha256:66bdea66f31ae8461effdc9715a859dfb32db6e73a778e53dc0a1776e5b4847d
    release: '{"name":"rolled","info":{"first_deployed":"2026-12-31T09:57:13.207499504Z","last_deployed":"2026-12-31T09:59:19.600117898Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0","apiVersion":"v2"}},"config":{"image":"web:3","text":"step 3"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 3\n  version: 1.0.0\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: rolled\n    helm.toolkit.fluxcd.io/namespace: default\n  name: rolled\n\n---\n# Source: app/templates/deployment.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: rolled\n    helm.toolkit.fluxcd.io/namespace: default\n  name: rolled\nspec:\n  replicas: 1\n  selector:\n    matchLabels:\n      app: rolled\n  template:\n    metadata:\n      labels:\n        app: rolled\n    spec:\n      containers:\n      - image: web:3\n        name: web\n\n","version":6,"namespace":"default","apply_method":"ssa"}'
specs:
  - spec: '{"chart":{"spec":{"chart":"./db","reconcileStrategy":"ChartVersion","sourceRef":{"kind":"GitRepository","name":"flux-system","namespace":"flux-system"},"version":"*"}},"commonMetadata":{"labels":{"team":"shop"}},"driftDetection":{"mode":"enabled"},"install":{"disableWait":true},"interval":"1h","postRenderers":[{"kustomize":{"images":[{"name":"db","newName":"example.com/db"}],"patches":[{"patch":"[{\"op\":\"add\",\"path\":\"/data/a\",\"value\":\"<b>\"}]","target":{"kind":"ConfigMap","name":"db"}}]}}],"rollback":{"disableWait":true},"test":{"enable":true},"upgrade":{"disableWait":true},"values":{"10":{"9":[],"B":{},"a":[[true]]},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"valuesFrom":[{"kind":"Secret","name":"db-values","targetPath":"auth.token","valuesKey":"token"}]}'
    digests:
      observedPostRenderersDigest: sha256:fcad64912f7e0ac72dc4b8ca1f7bd959263be2ad798d3b76a19756bffac88ad9
      observedCommonMetadataDigest: sha256:3ad15d481a7463f2d539a849d08b2a9a8169a593a4e9ab44dc581069089ca2d6
left:
  - '{"apiVersion":"v1","kind":"ConfigMap","data":{"mark":"one","text":"step 1","version":"1.0.0+<short charts>.1"},"metadata":{"name":"by-revision","namespace":"default","labels":{"app.kubernetes.io/managed-by":"Helm","helm.toolkit.fluxcd.io/name":"by-revision","helm.toolkit.fluxcd.io/namespace":"default"},"annotations":{"meta.helm.sh/release-name":"by-revision","meta.helm.sh/release-namespace":"default"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:mark":{},"f:text":{},"f:version":{}},"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{},"f:meta.helm.sh/release-namespace":{}},"f:labels":{"f:app.kubernetes.io/managed-by":{},"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"data","namespace":"default","labels":{"kustomize.toolkit.fluxcd.io/name":"data","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"manager":"kustomize-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:08Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","data":{"a":"<b>","mark":"db","text":"default","version":"1.0.0"},"metadata":{"name":"db","namespace":"default","labels":{"app.kubernetes.io/managed-by":"Helm","helm.toolkit.fluxcd.io/name":"db","helm.toolkit.fluxcd.io/namespace":"default","team":"shop"},"annotations":{"meta.helm.sh/release-name":"db","meta.helm.sh/release-namespace":"default"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:14Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:a":{},"f:mark":{},"f:text":{},"f:version":{}},"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{},"f:meta.helm.sh/release-namespace":{}},"f:labels":{"f:app.kubernetes.io/managed-by":{},"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{},"f:team":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"db-pre","namespace":"default","labels":{"helm.toolkit.fluxcd.io/name":"db","helm.toolkit.fluxcd.io/namespace":"default","team":"shop"},"annotations":{"helm.sh/hook":"pre-install,pre-upgrade","helm.sh/hook-weight":"-1"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:14Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:helm.sh/hook":{},"f:helm.sh/hook-weight":{}},"f:labels":{"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{},"f:team":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"db-tes","namespace":"default","labels":{"helm.toolkit.fluxcd.io/name":"db","helm.toolkit.fluxcd.io/namespace":"default","team":"shop"},"annotations":{"helm.sh/hook":"test","helm.sh/hook-weight":"-1"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:14Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:helm.sh/hook":{},"f:helm.sh/hook-weight":{}},"f:labels":{"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{},"f:team":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","data":{"mark":"one","text":"default","version":"1.0.0"},"metadata":{"name":"failed","namespace":"default","labels":{"app.kubernetes.io/managed-by":"Helm","helm.toolkit.fluxcd.io/name":"failed","helm.toolkit.fluxcd.io/namespace":"default"},"annotations":{"meta.helm.sh/release-name":"failed","meta.helm.sh/release-namespace":"default"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:13Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:mark":{},"f:text":{},"f:version":{}},"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{},"f:meta.helm.sh/release-namespace":{}},"f:labels":{"f:app.kubernetes.io/managed-by":{},"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","data":{"step":"0"},"metadata":{"name":"follows","namespace":"default","labels":{"kustomize.toolkit.fluxcd.io/name":"follows","kustomize.toolkit.fluxcd.io/namespace":"flux-system","until":"step-2"},"managedFields":[{"manager":"kustomize-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:08Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:step":{}},"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{},"f:until":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","data":{"step":"0"},"metadata":{"name":"frozen","namespace":"default","labels":{"kustomize.toolkit.fluxcd.io/name":"frozen","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"manager":"kustomize-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:09Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:step":{}},"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","data":{"mark":"one","text":"step 1","version":"1.0.0+<short chart digest>"},"metadata":{"name":"packed","namespace":"default","labels":{"app.kubernetes.io/managed-by":"Helm","helm.toolkit.fluxcd.io/name":"packed","helm.toolkit.fluxcd.io/namespace":"default"},"annotations":{"meta.helm.sh/release-name":"packed","meta.helm.sh/release-namespace":"default"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:32Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:mark":{},"f:text":{},"f:version":{}},"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{},"f:meta.helm.sh/release-namespace":{}},"f:labels":{"f:app.kubernetes.io/managed-by":{},"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"parent","namespace":"default","labels":{"kustomize.toolkit.fluxcd.io/name":"parent","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"manager":"kustomize-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:09Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","data":{"step":"0"},"metadata":{"name":"paused","namespace":"default","labels":{"kustomize.toolkit.fluxcd.io/name":"paused","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"manager":"kustomize-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:11Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:step":{}},"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","data":{"step":"0"},"metadata":{"name":"private","namespace":"default","labels":{"kustomize.toolkit.fluxcd.io/name":"private","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"manager":"kustomize-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:07Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:step":{}},"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","data":{"mark":"one","text":"step 1","version":"1.0.0"},"metadata":{"name":"rolled","namespace":"default","labels":{"app.kubernetes.io/managed-by":"Helm","helm.toolkit.fluxcd.io/name":"rolled","helm.toolkit.fluxcd.io/namespace":"default"},"annotations":{"meta.helm.sh/release-name":"rolled","meta.helm.sh/release-namespace":"default"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:mark":{},"f:text":{},"f:version":{}},"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{},"f:meta.helm.sh/release-namespace":{}},"f:labels":{"f:app.kubernetes.io/managed-by":{},"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"ConfigMap","data":{"mark":"one","text":"prod","version":"1.0.0+2"},"metadata":{"name":"untouched","namespace":"default","labels":{"app.kubernetes.io/managed-by":"Helm","helm.toolkit.fluxcd.io/name":"untouched","helm.toolkit.fluxcd.io/namespace":"default"},"annotations":{"meta.helm.sh/release-name":"untouched","meta.helm.sh/release-namespace":"default"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:mark":{},"f:text":{},"f:version":{}},"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{},"f:meta.helm.sh/release-namespace":{}},"f:labels":{"f:app.kubernetes.io/managed-by":{},"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"PersistentVolumeClaim","spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}},"volumeMode":"Filesystem"},"status":{"phase":"Pending"},"metadata":{"name":"data","namespace":"default","labels":{"kustomize.toolkit.fluxcd.io/name":"data","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"manager":"kustomize-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:08Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:accessModes":{},"f:resources":{"f:requests":{"f:storage":{}}}}}}]}}'
  - '{"apiVersion":"v1","kind":"PersistentVolumeClaim","spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}},"volumeMode":"Filesystem"},"status":{"phase":"Pending"},"metadata":{"name":"dropped","namespace":"default","labels":{"kustomize.toolkit.fluxcd.io/name":"dropped","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"manager":"kustomize-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:13Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:accessModes":{},"f:resources":{"f:requests":{"f:storage":{}}}}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","data":{"password":"SHgxSWVhVkR1cHhlbjJyUA=="},"type":"Opaque","metadata":{"name":"db","namespace":"default","labels":{"app.kubernetes.io/managed-by":"Helm","helm.toolkit.fluxcd.io/name":"db","helm.toolkit.fluxcd.io/namespace":"default","team":"shop"},"annotations":{"meta.helm.sh/release-name":"db","meta.helm.sh/release-namespace":"default"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:14Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:password":{}},"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{},"f:meta.helm.sh/release-namespace":{}},"f:labels":{"f:app.kubernetes.io/managed-by":{},"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{},"f:team":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","data":{"token":"bm90LWEtcmVhbC10b2tlbg=="},"type":"Opaque","metadata":{"name":"db-values","namespace":"default","labels":{"kustomize.toolkit.fluxcd.io/name":"releases","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"manager":"kustomize-controller","operation":"Apply","apiVersion":"v1","time":"2026-12-31T09:57:09Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{"f:token":{}},"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","type":"helm.sh/release.v1","release":{"name":"by-revision","info":{"first_deployed":"2026-12-31T09:57:12.698921064Z","last_deployed":"2026-12-31T09:57:12.698921064Z","description":"Install complete","status":"superseded"},"chart":{"metadata":{"name":"app","version":"1.0.0+<short charts>.1","apiVersion":"v2"},"lock":null,"templates":[{"name":"templates/deployment.yaml","data":"e3stIGlmIC5WYWx1ZXMuaW1hZ2UgfX0KeyJhcGlWZXJzaW9uIjoiYXBwcy92MSIsImtpbmQiOiJEZXBsb3ltZW50IiwibWV0YWRhdGEiOnsibmFtZSI6Int7IC5SZWxlYXNlLk5hbWUgfX0ifSwic3BlYyI6eyJzZWxlY3RvciI6eyJtYXRjaExhYmVscyI6eyJhcHAiOiJ7eyAuUmVsZWFzZS5OYW1lIH19In19LCJ0ZW1wbGF0ZSI6eyJtZXRhZGF0YSI6eyJsYWJlbHMiOnsiYXBwIjoie3sgLlJlbGVhc2UuTmFtZSB9fSJ9fSwic3BlYyI6eyJjb250YWluZXJzIjpbeyJuYW1lIjoid2ViIiwiaW1hZ2UiOiJ7eyAuVmFsdWVzLmltYWdlIH19In1dfX0sInJlcGxpY2FzIjoxfX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/extra.yaml","data":"e3stIHJhbmdlIC5WYWx1ZXMuZXh0cmEgfX0KLS0tCnt7IHRvWWFtbCAuIH19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/hooks.yaml","data":"e3stIHJhbmdlICRldmVudCwgJGhvb2sgOj0gLlZhbHVlcy5ob29rcyB9fQotLS0KYXBpVmVyc2lvbjogYmF0Y2gvdjEKa2luZDogSm9iCm1ldGFkYXRhOiB7bmFtZToge3sgJC5SZWxlYXNlLk5hbWUgfX0te3sgJGV2ZW50IH19LCBhbm5vdGF0aW9uczoge2hlbG0uc2gvaG9vazoge3sgJGV2ZW50IH19fX0Kc3BlYzoKICBiYWNrb2ZmTGltaXQ6IDAKICB0ZW1wbGF0ZToKICAgIG1ldGFkYXRhOiB7YW5ub3RhdGlvbnM6IHtzYW5kYm94LmZhaXJsZWFkLmRldi9ydW4tc2Vjb25kczogInt7ICRob29rLnNlY29uZHMgfX0ifX0KICAgIHNwZWM6IHsicmVzdGFydFBvbGljeSI6Ik5ldmVyIiwiY29udGFpbmVycyI6W3sibmFtZSI6Imhvb2siLCJpbWFnZSI6Int7ICRob29rLmltYWdlIHwgZGVmYXVsdCBgaG9va2AgfX0ifV19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/map.yaml","data":"YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge21hcms6IG9uZSwgdGV4dDoge3sgcXVvdGUgLlZhbHVlcy50ZXh0IH19LCB2ZXJzaW9uOiB7eyBxdW90ZSAuQ2hhcnQuVmVyc2lvbiB9fX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/test.yaml","data":"e3stIHdpdGggLlZhbHVlcy50ZXN0IH19CmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXRlc3QsIGFubm90YXRpb25zOiB7aGVsbS5zaC9ob29rOiB0ZXN0fX0Kc3BlYzogeyJyZXN0YXJ0UG9saWN5IjoiTmV2ZXIiLCJjb250YWluZXJzIjpbeyJuYW1lIjoiaG9vayIsImltYWdlIjoie3sgLiB9fSJ9XX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"}],"values":{"text":"prod"},"schema":null,"schemamodtime":"0001-01-01T00:00:00Z","files":null,"modtime":"2026-12-31T09:57:12Z"},"config":{"text":"step 0"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 0\n  version: 1.0.0+<short charts>.1\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: by-revision\n    helm.toolkit.fluxcd.io/namespace: default\n  name: by-revision\n\n","version":1,"namespace":"default","apply_method":"ssa"},"metadata":{"name":"sh.helm.release.v1.by-revision.v1","namespace":"default","labels":{"modifiedAt":"1798711033","name":"by-revision","owner":"helm","status":"superseded","version":"1"},"managedFields":[{"manager":"helm-controller","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:release":{}},"f:metadata":{"f:labels":{".":{},"f:modifiedAt":{},"f:name":{},"f:owner":{},"f:status":{},"f:version":{}}},"f:type":{}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","type":"helm.sh/release.v1","release":{"name":"by-revision","info":{"first_deployed":"2026-12-31T09:57:12.698921064Z","last_deployed":"2026-12-31T09:57:32.281765648Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0+<short charts>.1","apiVersion":"v2"},"lock":null,"templates":[{"name":"templates/deployment.yaml","data":"e3stIGlmIC5WYWx1ZXMuaW1hZ2UgfX0KeyJhcGlWZXJzaW9uIjoiYXBwcy92MSIsImtpbmQiOiJEZXBsb3ltZW50IiwibWV0YWRhdGEiOnsibmFtZSI6Int7IC5SZWxlYXNlLk5hbWUgfX0ifSwic3BlYyI6eyJzZWxlY3RvciI6eyJtYXRjaExhYmVscyI6eyJhcHAiOiJ7eyAuUmVsZWFzZS5OYW1lIH19In19LCJ0ZW1wbGF0ZSI6eyJtZXRhZGF0YSI6eyJsYWJlbHMiOnsiYXBwIjoie3sgLlJlbGVhc2UuTmFtZSB9fSJ9fSwic3BlYyI6eyJjb250YWluZXJzIjpbeyJuYW1lIjoid2ViIiwiaW1hZ2UiOiJ7eyAuVmFsdWVzLmltYWdlIH19In1dfX0sInJlcGxpY2FzIjoxfX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/extra.yaml","data":"e3stIHJhbmdlIC5WYWx1ZXMuZXh0cmEgfX0KLS0tCnt7IHRvWWFtbCAuIH19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/hooks.yaml","data":"e3stIHJhbmdlICRldmVudCwgJGhvb2sgOj0gLlZhbHVlcy5ob29rcyB9fQotLS0KYXBpVmVyc2lvbjogYmF0Y2gvdjEKa2luZDogSm9iCm1ldGFkYXRhOiB7bmFtZToge3sgJC5SZWxlYXNlLk5hbWUgfX0te3sgJGV2ZW50IH19LCBhbm5vdGF0aW9uczoge2hlbG0uc2gvaG9vazoge3sgJGV2ZW50IH19fX0Kc3BlYzoKICBiYWNrb2ZmTGltaXQ6IDAKICB0ZW1wbGF0ZToKICAgIG1ldGFkYXRhOiB7YW5ub3RhdGlvbnM6IHtzYW5kYm94LmZhaXJsZWFkLmRldi9ydW4tc2Vjb25kczogInt7ICRob29rLnNlY29uZHMgfX0ifX0KICAgIHNwZWM6IHsicmVzdGFydFBvbGljeSI6Ik5ldmVyIiwiY29udGFpbmVycyI6W3sibmFtZSI6Imhvb2siLCJpbWFnZSI6Int7ICRob29rLmltYWdlIHwgZGVmYXVsdCBgaG9va2AgfX0ifV19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/map.yaml","data":"YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge21hcms6IG9uZSwgdGV4dDoge3sgcXVvdGUgLlZhbHVlcy50ZXh0IH19LCB2ZXJzaW9uOiB7eyBxdW90ZSAuQ2hhcnQuVmVyc2lvbiB9fX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/test.yaml","data":"e3stIHdpdGggLlZhbHVlcy50ZXN0IH19CmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXRlc3QsIGFubm90YXRpb25zOiB7aGVsbS5zaC9ob29rOiB0ZXN0fX0Kc3BlYzogeyJyZXN0YXJ0UG9saWN5IjoiTmV2ZXIiLCJjb250YWluZXJzIjpbeyJuYW1lIjoiaG9vayIsImltYWdlIjoie3sgLiB9fSJ9XX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"}],"values":{"text":"prod"},"schema":null,"schemamodtime":"0001-01-01T00:00:00Z","files":null,"modtime":"2026-12-31T09:57:12Z"},"config":{"text":"step 1"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 1\n  version: 1.0.0+<short charts>.1\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: by-revision\n    helm.toolkit.fluxcd.io/namespace: default\n  name: by-revision\n\n","version":2,"namespace":"default","apply_method":"ssa"},"metadata":{"name":"sh.helm.release.v1.by-revision.v2","namespace":"default","labels":{"modifiedAt":"1798711033","name":"by-revision","owner":"helm","status":"deployed","version":"2"},"managedFields":[{"manager":"helm-controller","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:release":{}},"f:metadata":{"f:labels":{".":{},"f:modifiedAt":{},"f:name":{},"f:owner":{},"f:status":{},"f:version":{}}},"f:type":{}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","type":"helm.sh/release.v1","release":{"name":"db","info":{"first_deployed":"2026-12-31T09:57:13.278080677Z","last_deployed":"2026-12-31T09:57:13.278080677Z","description":"Install complete","status":"deployed","notes":"Run <this> & that."},"chart":{"metadata":{"name":"app","version":"1.0.0","keywords":["cache"],"maintainers":[{"name":"team","url":"https://example.com/?a&b"}],"apiVersion":"v2","appVersion":"1.0.0","annotations":{"9":"3","10":"2","z":"1"}},"lock":null,"templates":[{"name":"templates/NOTES.txt","data":"UnVuIDx0aGlzPiAmIHRoYXQu","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/deployment.yaml","data":"e3stIGlmIC5WYWx1ZXMuaW1hZ2UgfX0KeyJhcGlWZXJzaW9uIjoiYXBwcy92MSIsImtpbmQiOiJEZXBsb3ltZW50IiwibWV0YWRhdGEiOnsibmFtZSI6Int7IC5SZWxlYXNlLk5hbWUgfX0ifSwic3BlYyI6eyJzZWxlY3RvciI6eyJtYXRjaExhYmVscyI6eyJhcHAiOiJ7eyAuUmVsZWFzZS5OYW1lIH19In19LCJ0ZW1wbGF0ZSI6eyJtZXRhZGF0YSI6eyJsYWJlbHMiOnsiYXBwIjoie3sgLlJlbGVhc2UuTmFtZSB9fSJ9fSwic3BlYyI6eyJjb250YWluZXJzIjpbeyJuYW1lIjoid2ViIiwiaW1hZ2UiOiJ7eyAuVmFsdWVzLmltYWdlIH19In1dfX0sInJlcGxpY2FzIjoxfX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/extra.yaml","data":"e3stIHJhbmdlIC5WYWx1ZXMuZXh0cmEgfX0KLS0tCnt7IHRvWWFtbCAuIH19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/hook-maps.yaml","data":"e3stIHJhbmdlIGxpc3QgInRlc3QiICJwcmUtaW5zdGFsbCxwcmUtdXBncmFkZSIgfX0KLS0tCmFwaVZlcnNpb246IHYxCmtpbmQ6IENvbmZpZ01hcAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXt7IHRydW5jIDMgLiB9fSwgYW5ub3RhdGlvbnM6IHtoZWxtLnNoL2hvb2s6ICJ7eyAuIH19IiwgaGVsbS5zaC9ob29rLXdlaWdodDogIi0xIn19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/hooks.yaml","data":"e3stIHJhbmdlICRldmVudCwgJGhvb2sgOj0gLlZhbHVlcy5ob29rcyB9fQotLS0KYXBpVmVyc2lvbjogYmF0Y2gvdjEKa2luZDogSm9iCm1ldGFkYXRhOiB7bmFtZToge3sgJC5SZWxlYXNlLk5hbWUgfX0te3sgJGV2ZW50IH19LCBhbm5vdGF0aW9uczoge2hlbG0uc2gvaG9vazoge3sgJGV2ZW50IH19fX0Kc3BlYzoKICBiYWNrb2ZmTGltaXQ6IDAKICB0ZW1wbGF0ZToKICAgIG1ldGFkYXRhOiB7YW5ub3RhdGlvbnM6IHtzYW5kYm94LmZhaXJsZWFkLmRldi9ydW4tc2Vjb25kczogInt7ICRob29rLnNlY29uZHMgfX0ifX0KICAgIHNwZWM6IHsicmVzdGFydFBvbGljeSI6Ik5ldmVyIiwiY29udGFpbmVycyI6W3sibmFtZSI6Imhvb2siLCJpbWFnZSI6Int7ICRob29rLmltYWdlIHwgZGVmYXVsdCBgaG9va2AgfX0ifV19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/map.yaml","data":"YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge21hcms6IGRiLCB0ZXh0OiB7eyBxdW90ZSAuVmFsdWVzLnRleHQgfX0sIHZlcnNpb246IHt7IHF1b3RlIC5DaGFydC5WZXJzaW9uIH19fQ==","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/secret.yaml","data":"e3stICRwYXNzd29yZCA6PSByYW5kQWxwaGFOdW0gMTYgfX0KYXBpVmVyc2lvbjogdjEKa2luZDogU2VjcmV0Cm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge3Bhc3N3b3JkOiB7eyBiNjRlbmMgJHBhc3N3b3JkIH19fQotLS0KYXBpVmVyc2lvbjogYXBwcy92MQpraW5kOiBEZXBsb3ltZW50Cm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0Kc3BlYzoKICBzZWxlY3Rvcjoge21hdGNoTGFiZWxzOiB7YXBwOiBkYn19CiAgdGVtcGxhdGU6CiAgICBtZXRhZGF0YToge2xhYmVsczoge2FwcDogZGJ9LCBhbm5vdGF0aW9uczoge2NoZWNrc3VtOiB7eyBzaGEyNTZzdW0gJHBhc3N3b3JkIH19fX0KICAgIHNwZWM6IHtjb250YWluZXJzOiBbe25hbWU6IGRiLCBpbWFnZTogImRiOnt7IC5DaGFydC5BcHBWZXJzaW9uIH19In1dfQ==","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/test.yaml","data":"e3stIHdpdGggLlZhbHVlcy50ZXN0IH19CmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXRlc3QsIGFubm90YXRpb25zOiB7aGVsbS5zaC9ob29rOiB0ZXN0fX0Kc3BlYzogeyJyZXN0YXJ0UG9saWN5IjoiTmV2ZXIiLCJjb250YWluZXJzIjpbeyJuYW1lIjoiaG9vayIsImltYWdlIjoie3sgLiB9fSJ9XX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"}],"values":{"text":"default"},"schema":null,"schemamodtime":"0001-01-01T00:00:00Z","files":null,"modtime":"2026-12-31T09:57:12Z"},"config":{"10":{"9":[],"B":{},"a":[[true]]},"auth":{"token":"not-a-real-token"},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"manifest":"---\n# Source: app/templates/secret.yaml\napiVersion: v1\ndata:\n  password: SHgxSWVhVkR1cHhlbjJyUA==\nkind: Secret\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n    team: shop\n  name: db\n---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  a: <b>\n  mark: db\n  text: default\n  version: 1.0.0\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n    team: shop\n  name: db\n\n---\n# Source: app/templates/secret.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n    team: shop\n  name: db\nspec:\n  selector:\n    matchLabels:\n      app: db\n  template:\n    metadata:\n      annotations:\n        checksum: 47f5d95b648a827488d64b749bde44eef92727c06e5ca439e9a30993d39b86dc\n      labels:\n        app: db\n    spec:\n      containers:\n      - image: example.com/db:1.0.0\n        name: db\n\n","hooks":[{"name":"db-tes","kind":"ConfigMap","path":"app/templates/hook-maps.yaml","manifest":"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations:\n    helm.sh/hook: test\n    helm.sh/hook-weight: \"-1\"\n  labels:\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n    team: shop\n  name: db-tes","events":["test"],"last_run":{"started_at":"2026-12-31T09:57:14.851930999Z","completed_at":"2026-12-31T09:57:14.883628176Z","phase":"Succeeded"},"weight":-1,"delete_policies":["before-hook-creation"]},{"name":"db-pre","kind":"ConfigMap","path":"app/templates/hook-maps.yaml","manifest":"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations:\n    helm.sh/hook: pre-install,pre-upgrade\n    helm.sh/hook-weight: \"-1\"\n  labels:\n    helm.toolkit.fluxcd.io/name: db\n    helm.toolkit.fluxcd.io/namespace: default\n    team: shop\n  name: db-pre\n","events":["pre-install","pre-upgrade"],"last_run":{"started_at":"2026-12-31T09:57:14.386849502Z","completed_at":"2026-12-31T09:57:14.416454314Z","phase":"Succeeded"},"weight":-1,"delete_policies":["before-hook-creation"]}],"version":1,"namespace":"default","apply_method":"ssa"},"metadata":{"name":"sh.helm.release.v1.db.v1","namespace":"default","labels":{"modifiedAt":"1798711034","name":"db","owner":"helm","status":"deployed","version":"1"},"managedFields":[{"manager":"helm-controller","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:14Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:release":{}},"f:metadata":{"f:labels":{".":{},"f:modifiedAt":{},"f:name":{},"f:owner":{},"f:status":{},"f:version":{}}},"f:type":{}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","type":"helm.sh/release.v1","release":{"name":"failed","info":{"first_deployed":"2026-12-31T09:57:12.437462019Z","last_deployed":"2026-12-31T09:57:12.437462019Z","description":"Install complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0","apiVersion":"v2"},"lock":null,"templates":[{"name":"templates/deployment.yaml","data":"e3stIGlmIC5WYWx1ZXMuaW1hZ2UgfX0KeyJhcGlWZXJzaW9uIjoiYXBwcy92MSIsImtpbmQiOiJEZXBsb3ltZW50IiwibWV0YWRhdGEiOnsibmFtZSI6Int7IC5SZWxlYXNlLk5hbWUgfX0ifSwic3BlYyI6eyJzZWxlY3RvciI6eyJtYXRjaExhYmVscyI6eyJhcHAiOiJ7eyAuUmVsZWFzZS5OYW1lIH19In19LCJ0ZW1wbGF0ZSI6eyJtZXRhZGF0YSI6eyJsYWJlbHMiOnsiYXBwIjoie3sgLlJlbGVhc2UuTmFtZSB9fSJ9fSwic3BlYyI6eyJjb250YWluZXJzIjpbeyJuYW1lIjoid2ViIiwiaW1hZ2UiOiJ7eyAuVmFsdWVzLmltYWdlIH19In1dfX0sInJlcGxpY2FzIjoxfX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/extra.yaml","data":"e3stIHJhbmdlIC5WYWx1ZXMuZXh0cmEgfX0KLS0tCnt7IHRvWWFtbCAuIH19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/hooks.yaml","data":"e3stIHJhbmdlICRldmVudCwgJGhvb2sgOj0gLlZhbHVlcy5ob29rcyB9fQotLS0KYXBpVmVyc2lvbjogYmF0Y2gvdjEKa2luZDogSm9iCm1ldGFkYXRhOiB7bmFtZToge3sgJC5SZWxlYXNlLk5hbWUgfX0te3sgJGV2ZW50IH19LCBhbm5vdGF0aW9uczoge2hlbG0uc2gvaG9vazoge3sgJGV2ZW50IH19fX0Kc3BlYzoKICBiYWNrb2ZmTGltaXQ6IDAKICB0ZW1wbGF0ZToKICAgIG1ldGFkYXRhOiB7YW5ub3RhdGlvbnM6IHtzYW5kYm94LmZhaXJsZWFkLmRldi9ydW4tc2Vjb25kczogInt7ICRob29rLnNlY29uZHMgfX0ifX0KICAgIHNwZWM6IHsicmVzdGFydFBvbGljeSI6Ik5ldmVyIiwiY29udGFpbmVycyI6W3sibmFtZSI6Imhvb2siLCJpbWFnZSI6Int7ICRob29rLmltYWdlIHwgZGVmYXVsdCBgaG9va2AgfX0ifV19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/map.yaml","data":"YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge21hcms6IG9uZSwgdGV4dDoge3sgcXVvdGUgLlZhbHVlcy50ZXh0IH19LCB2ZXJzaW9uOiB7eyBxdW90ZSAuQ2hhcnQuVmVyc2lvbiB9fX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/test.yaml","data":"e3stIHdpdGggLlZhbHVlcy50ZXN0IH19CmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXRlc3QsIGFubm90YXRpb25zOiB7aGVsbS5zaC9ob29rOiB0ZXN0fX0Kc3BlYzogeyJyZXN0YXJ0UG9saWN5IjoiTmV2ZXIiLCJjb250YWluZXJzIjpbeyJuYW1lIjoiaG9vayIsImltYWdlIjoie3sgLiB9fSJ9XX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"}],"values":{"text":"default"},"schema":null,"schemamodtime":"0001-01-01T00:00:00Z","files":null,"modtime":"2026-12-31T09:57:12Z"},"config":{"extra":[]},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: default\n  version: 1.0.0\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: failed\n    helm.toolkit.fluxcd.io/namespace: default\n  name: failed\n\n","version":1,"namespace":"default","apply_method":"ssa"},"metadata":{"name":"sh.helm.release.v1.failed.v1","namespace":"default","labels":{"modifiedAt":"1798711033","name":"failed","owner":"helm","status":"deployed","version":"1"},"managedFields":[{"manager":"helm-controller","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:13Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:release":{}},"f:metadata":{"f:labels":{".":{},"f:modifiedAt":{},"f:name":{},"f:owner":{},"f:status":{},"f:version":{}}},"f:type":{}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","type":"helm.sh/release.v1","release":{"name":"packed","info":{"first_deployed":"2026-12-31T09:57:12.462794028Z","last_deployed":"2026-12-31T09:57:12.462794028Z","description":"Install complete","status":"superseded"},"chart":{"metadata":{"name":"app","version":"1.0.0+<short chart digest>","apiVersion":"v2"},"lock":null,"templates":[{"name":"templates/deployment.yaml","data":"e3stIGlmIC5WYWx1ZXMuaW1hZ2UgfX0KeyJhcGlWZXJzaW9uIjoiYXBwcy92MSIsImtpbmQiOiJEZXBsb3ltZW50IiwibWV0YWRhdGEiOnsibmFtZSI6Int7IC5SZWxlYXNlLk5hbWUgfX0ifSwic3BlYyI6eyJzZWxlY3RvciI6eyJtYXRjaExhYmVscyI6eyJhcHAiOiJ7eyAuUmVsZWFzZS5OYW1lIH19In19LCJ0ZW1wbGF0ZSI6eyJtZXRhZGF0YSI6eyJsYWJlbHMiOnsiYXBwIjoie3sgLlJlbGVhc2UuTmFtZSB9fSJ9fSwic3BlYyI6eyJjb250YWluZXJzIjpbeyJuYW1lIjoid2ViIiwiaW1hZ2UiOiJ7eyAuVmFsdWVzLmltYWdlIH19In1dfX0sInJlcGxpY2FzIjoxfX0Ke3stIGVuZCB9fQ==","modtime":"1970-01-01T00:00:00Z"},{"name":"templates/extra.yaml","data":"e3stIHJhbmdlIC5WYWx1ZXMuZXh0cmEgfX0KLS0tCnt7IHRvWWFtbCAuIH19Cnt7LSBlbmQgfX0=","modtime":"1970-01-01T00:00:00Z"},{"name":"templates/hooks.yaml","data":"e3stIHJhbmdlICRldmVudCwgJGhvb2sgOj0gLlZhbHVlcy5ob29rcyB9fQotLS0KYXBpVmVyc2lvbjogYmF0Y2gvdjEKa2luZDogSm9iCm1ldGFkYXRhOiB7bmFtZToge3sgJC5SZWxlYXNlLk5hbWUgfX0te3sgJGV2ZW50IH19LCBhbm5vdGF0aW9uczoge2hlbG0uc2gvaG9vazoge3sgJGV2ZW50IH19fX0Kc3BlYzoKICBiYWNrb2ZmTGltaXQ6IDAKICB0ZW1wbGF0ZToKICAgIG1ldGFkYXRhOiB7YW5ub3RhdGlvbnM6IHtzYW5kYm94LmZhaXJsZWFkLmRldi9ydW4tc2Vjb25kczogInt7ICRob29rLnNlY29uZHMgfX0ifX0KICAgIHNwZWM6IHsicmVzdGFydFBvbGljeSI6Ik5ldmVyIiwiY29udGFpbmVycyI6W3sibmFtZSI6Imhvb2siLCJpbWFnZSI6Int7ICRob29rLmltYWdlIHwgZGVmYXVsdCBgaG9va2AgfX0ifV19Cnt7LSBlbmQgfX0=","modtime":"1970-01-01T00:00:00Z"},{"name":"templates/map.yaml","data":"YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge21hcms6IG9uZSwgdGV4dDoge3sgcXVvdGUgLlZhbHVlcy50ZXh0IH19LCB2ZXJzaW9uOiB7eyBxdW90ZSAuQ2hhcnQuVmVyc2lvbiB9fX0=","modtime":"1970-01-01T00:00:00Z"},{"name":"templates/test.yaml","data":"e3stIHdpdGggLlZhbHVlcy50ZXN0IH19CmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXRlc3QsIGFubm90YXRpb25zOiB7aGVsbS5zaC9ob29rOiB0ZXN0fX0Kc3BlYzogeyJyZXN0YXJ0UG9saWN5IjoiTmV2ZXIiLCJjb250YWluZXJzIjpbeyJuYW1lIjoiaG9vayIsImltYWdlIjoie3sgLiB9fSJ9XX0Ke3stIGVuZCB9fQ==","modtime":"1970-01-01T00:00:00Z"}],"values":{"text":"default"},"schema":null,"schemamodtime":"0001-01-01T00:00:00Z","files":null,"modtime":"1970-01-01T00:00:00Z"},"config":{"text":"step 0"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 0\n  version: 1.0.0+<short chart digest>\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: packed\n    helm.toolkit.fluxcd.io/namespace: default\n  name: packed\n\n","version":1,"namespace":"default","apply_method":"ssa"},"metadata":{"name":"sh.helm.release.v1.packed.v1","namespace":"default","labels":{"modifiedAt":"1798711033","name":"packed","owner":"helm","status":"superseded","version":"1"},"managedFields":[{"manager":"helm-controller","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:release":{}},"f:metadata":{"f:labels":{".":{},"f:modifiedAt":{},"f:name":{},"f:owner":{},"f:status":{},"f:version":{}}},"f:type":{}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","type":"helm.sh/release.v1","release":{"name":"packed","info":{"first_deployed":"2026-12-31T09:57:12.462794028Z","last_deployed":"2026-12-31T09:57:32.105459654Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0+<short chart digest>","apiVersion":"v2"},"lock":null,"templates":[{"name":"templates/deployment.yaml","data":"e3stIGlmIC5WYWx1ZXMuaW1hZ2UgfX0KeyJhcGlWZXJzaW9uIjoiYXBwcy92MSIsImtpbmQiOiJEZXBsb3ltZW50IiwibWV0YWRhdGEiOnsibmFtZSI6Int7IC5SZWxlYXNlLk5hbWUgfX0ifSwic3BlYyI6eyJzZWxlY3RvciI6eyJtYXRjaExhYmVscyI6eyJhcHAiOiJ7eyAuUmVsZWFzZS5OYW1lIH19In19LCJ0ZW1wbGF0ZSI6eyJtZXRhZGF0YSI6eyJsYWJlbHMiOnsiYXBwIjoie3sgLlJlbGVhc2UuTmFtZSB9fSJ9fSwic3BlYyI6eyJjb250YWluZXJzIjpbeyJuYW1lIjoid2ViIiwiaW1hZ2UiOiJ7eyAuVmFsdWVzLmltYWdlIH19In1dfX0sInJlcGxpY2FzIjoxfX0Ke3stIGVuZCB9fQ==","modtime":"1970-01-01T00:00:00Z"},{"name":"templates/extra.yaml","data":"e3stIHJhbmdlIC5WYWx1ZXMuZXh0cmEgfX0KLS0tCnt7IHRvWWFtbCAuIH19Cnt7LSBlbmQgfX0=","modtime":"1970-01-01T00:00:00Z"},{"name":"templates/hooks.yaml","data":"e3stIHJhbmdlICRldmVudCwgJGhvb2sgOj0gLlZhbHVlcy5ob29rcyB9fQotLS0KYXBpVmVyc2lvbjogYmF0Y2gvdjEKa2luZDogSm9iCm1ldGFkYXRhOiB7bmFtZToge3sgJC5SZWxlYXNlLk5hbWUgfX0te3sgJGV2ZW50IH19LCBhbm5vdGF0aW9uczoge2hlbG0uc2gvaG9vazoge3sgJGV2ZW50IH19fX0Kc3BlYzoKICBiYWNrb2ZmTGltaXQ6IDAKICB0ZW1wbGF0ZToKICAgIG1ldGFkYXRhOiB7YW5ub3RhdGlvbnM6IHtzYW5kYm94LmZhaXJsZWFkLmRldi9ydW4tc2Vjb25kczogInt7ICRob29rLnNlY29uZHMgfX0ifX0KICAgIHNwZWM6IHsicmVzdGFydFBvbGljeSI6Ik5ldmVyIiwiY29udGFpbmVycyI6W3sibmFtZSI6Imhvb2siLCJpbWFnZSI6Int7ICRob29rLmltYWdlIHwgZGVmYXVsdCBgaG9va2AgfX0ifV19Cnt7LSBlbmQgfX0=","modtime":"1970-01-01T00:00:00Z"},{"name":"templates/map.yaml","data":"YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge21hcms6IG9uZSwgdGV4dDoge3sgcXVvdGUgLlZhbHVlcy50ZXh0IH19LCB2ZXJzaW9uOiB7eyBxdW90ZSAuQ2hhcnQuVmVyc2lvbiB9fX0=","modtime":"1970-01-01T00:00:00Z"},{"name":"templates/test.yaml","data":"e3stIHdpdGggLlZhbHVlcy50ZXN0IH19CmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXRlc3QsIGFubm90YXRpb25zOiB7aGVsbS5zaC9ob29rOiB0ZXN0fX0Kc3BlYzogeyJyZXN0YXJ0UG9saWN5IjoiTmV2ZXIiLCJjb250YWluZXJzIjpbeyJuYW1lIjoiaG9vayIsImltYWdlIjoie3sgLiB9fSJ9XX0Ke3stIGVuZCB9fQ==","modtime":"1970-01-01T00:00:00Z"}],"values":{"text":"default"},"schema":null,"schemamodtime":"0001-01-01T00:00:00Z","files":null,"modtime":"1970-01-01T00:00:00Z"},"config":{"text":"step 1"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 1\n  version: 1.0.0+<short chart digest>\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: packed\n    helm.toolkit.fluxcd.io/namespace: default\n  name: packed\n\n","version":2,"namespace":"default","apply_method":"ssa"},"metadata":{"name":"sh.helm.release.v1.packed.v2","namespace":"default","labels":{"modifiedAt":"1798711033","name":"packed","owner":"helm","status":"deployed","version":"2"},"managedFields":[{"manager":"helm-controller","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:release":{}},"f:metadata":{"f:labels":{".":{},"f:modifiedAt":{},"f:name":{},"f:owner":{},"f:status":{},"f:version":{}}},"f:type":{}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","type":"helm.sh/release.v1","release":{"name":"rolled","info":{"first_deployed":"2026-12-31T09:57:13.207499504Z","last_deployed":"2026-12-31T09:57:13.207499504Z","description":"Install complete","status":"superseded"},"chart":{"metadata":{"name":"app","version":"1.0.0","apiVersion":"v2"},"lock":null,"templates":[{"name":"templates/deployment.yaml","data":"e3stIGlmIC5WYWx1ZXMuaW1hZ2UgfX0KeyJhcGlWZXJzaW9uIjoiYXBwcy92MSIsImtpbmQiOiJEZXBsb3ltZW50IiwibWV0YWRhdGEiOnsibmFtZSI6Int7IC5SZWxlYXNlLk5hbWUgfX0ifSwic3BlYyI6eyJzZWxlY3RvciI6eyJtYXRjaExhYmVscyI6eyJhcHAiOiJ7eyAuUmVsZWFzZS5OYW1lIH19In19LCJ0ZW1wbGF0ZSI6eyJtZXRhZGF0YSI6eyJsYWJlbHMiOnsiYXBwIjoie3sgLlJlbGVhc2UuTmFtZSB9fSJ9fSwic3BlYyI6eyJjb250YWluZXJzIjpbeyJuYW1lIjoid2ViIiwiaW1hZ2UiOiJ7eyAuVmFsdWVzLmltYWdlIH19In1dfX0sInJlcGxpY2FzIjoxfX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/extra.yaml","data":"e3stIHJhbmdlIC5WYWx1ZXMuZXh0cmEgfX0KLS0tCnt7IHRvWWFtbCAuIH19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/hooks.yaml","data":"e3stIHJhbmdlICRldmVudCwgJGhvb2sgOj0gLlZhbHVlcy5ob29rcyB9fQotLS0KYXBpVmVyc2lvbjogYmF0Y2gvdjEKa2luZDogSm9iCm1ldGFkYXRhOiB7bmFtZToge3sgJC5SZWxlYXNlLk5hbWUgfX0te3sgJGV2ZW50IH19LCBhbm5vdGF0aW9uczoge2hlbG0uc2gvaG9vazoge3sgJGV2ZW50IH19fX0Kc3BlYzoKICBiYWNrb2ZmTGltaXQ6IDAKICB0ZW1wbGF0ZToKICAgIG1ldGFkYXRhOiB7YW5ub3RhdGlvbnM6IHtzYW5kYm94LmZhaXJsZWFkLmRldi9ydW4tc2Vjb25kczogInt7ICRob29rLnNlY29uZHMgfX0ifX0KICAgIHNwZWM6IHsicmVzdGFydFBvbGljeSI6Ik5ldmVyIiwiY29udGFpbmVycyI6W3sibmFtZSI6Imhvb2siLCJpbWFnZSI6Int7ICRob29rLmltYWdlIHwgZGVmYXVsdCBgaG9va2AgfX0ifV19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/map.yaml","data":"YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge21hcms6IG9uZSwgdGV4dDoge3sgcXVvdGUgLlZhbHVlcy50ZXh0IH19LCB2ZXJzaW9uOiB7eyBxdW90ZSAuQ2hhcnQuVmVyc2lvbiB9fX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/test.yaml","data":"e3stIHdpdGggLlZhbHVlcy50ZXN0IH19CmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXRlc3QsIGFubm90YXRpb25zOiB7aGVsbS5zaC9ob29rOiB0ZXN0fX0Kc3BlYzogeyJyZXN0YXJ0UG9saWN5IjoiTmV2ZXIiLCJjb250YWluZXJzIjpbeyJuYW1lIjoiaG9vayIsImltYWdlIjoie3sgLiB9fSJ9XX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"}],"values":{"text":"default"},"schema":null,"schemamodtime":"0001-01-01T00:00:00Z","files":null,"modtime":"2026-12-31T09:57:12Z"},"config":{"image":"web:0","text":"step 0"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 0\n  version: 1.0.0\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: rolled\n    helm.toolkit.fluxcd.io/namespace: default\n  name: rolled\n\n---\n# Source: app/templates/deployment.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: rolled\n    helm.toolkit.fluxcd.io/namespace: default\n  name: rolled\nspec:\n  replicas: 1\n  selector:\n    matchLabels:\n      app: rolled\n  template:\n    metadata:\n      labels:\n        app: rolled\n    spec:\n      containers:\n      - image: web:0\n        name: web\n\n","version":1,"namespace":"default","apply_method":"ssa"},"metadata":{"name":"sh.helm.release.v1.rolled.v1","namespace":"default","labels":{"modifiedAt":"1798711034","name":"rolled","owner":"helm","status":"superseded","version":"1"},"managedFields":[{"manager":"helm-controller","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:release":{}},"f:metadata":{"f:labels":{".":{},"f:modifiedAt":{},"f:name":{},"f:owner":{},"f:status":{},"f:version":{}}},"f:type":{}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","type":"helm.sh/release.v1","release":{"name":"rolled","info":{"first_deployed":"2026-12-31T09:57:13.207499504Z","last_deployed":"2026-12-31T09:57:32.551609326Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0","apiVersion":"v2"},"lock":null,"templates":[{"name":"templates/deployment.yaml","data":"e3stIGlmIC5WYWx1ZXMuaW1hZ2UgfX0KeyJhcGlWZXJzaW9uIjoiYXBwcy92MSIsImtpbmQiOiJEZXBsb3ltZW50IiwibWV0YWRhdGEiOnsibmFtZSI6Int7IC5SZWxlYXNlLk5hbWUgfX0ifSwic3BlYyI6eyJzZWxlY3RvciI6eyJtYXRjaExhYmVscyI6eyJhcHAiOiJ7eyAuUmVsZWFzZS5OYW1lIH19In19LCJ0ZW1wbGF0ZSI6eyJtZXRhZGF0YSI6eyJsYWJlbHMiOnsiYXBwIjoie3sgLlJlbGVhc2UuTmFtZSB9fSJ9fSwic3BlYyI6eyJjb250YWluZXJzIjpbeyJuYW1lIjoid2ViIiwiaW1hZ2UiOiJ7eyAuVmFsdWVzLmltYWdlIH19In1dfX0sInJlcGxpY2FzIjoxfX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/extra.yaml","data":"e3stIHJhbmdlIC5WYWx1ZXMuZXh0cmEgfX0KLS0tCnt7IHRvWWFtbCAuIH19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/hooks.yaml","data":"e3stIHJhbmdlICRldmVudCwgJGhvb2sgOj0gLlZhbHVlcy5ob29rcyB9fQotLS0KYXBpVmVyc2lvbjogYmF0Y2gvdjEKa2luZDogSm9iCm1ldGFkYXRhOiB7bmFtZToge3sgJC5SZWxlYXNlLk5hbWUgfX0te3sgJGV2ZW50IH19LCBhbm5vdGF0aW9uczoge2hlbG0uc2gvaG9vazoge3sgJGV2ZW50IH19fX0Kc3BlYzoKICBiYWNrb2ZmTGltaXQ6IDAKICB0ZW1wbGF0ZToKICAgIG1ldGFkYXRhOiB7YW5ub3RhdGlvbnM6IHtzYW5kYm94LmZhaXJsZWFkLmRldi9ydW4tc2Vjb25kczogInt7ICRob29rLnNlY29uZHMgfX0ifX0KICAgIHNwZWM6IHsicmVzdGFydFBvbGljeSI6Ik5ldmVyIiwiY29udGFpbmVycyI6W3sibmFtZSI6Imhvb2siLCJpbWFnZSI6Int7ICRob29rLmltYWdlIHwgZGVmYXVsdCBgaG9va2AgfX0ifV19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/map.yaml","data":"YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge21hcms6IG9uZSwgdGV4dDoge3sgcXVvdGUgLlZhbHVlcy50ZXh0IH19LCB2ZXJzaW9uOiB7eyBxdW90ZSAuQ2hhcnQuVmVyc2lvbiB9fX0=","modtime":"2026-12-31T09:57:12Z"},{"name":"templates/test.yaml","data":"e3stIHdpdGggLlZhbHVlcy50ZXN0IH19CmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXRlc3QsIGFubm90YXRpb25zOiB7aGVsbS5zaC9ob29rOiB0ZXN0fX0Kc3BlYzogeyJyZXN0YXJ0UG9saWN5IjoiTmV2ZXIiLCJjb250YWluZXJzIjpbeyJuYW1lIjoiaG9vayIsImltYWdlIjoie3sgLiB9fSJ9XX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:12Z"}],"values":{"text":"default"},"schema":null,"schemamodtime":"0001-01-01T00:00:00Z","files":null,"modtime":"2026-12-31T09:57:12Z"},"config":{"image":"web:1","text":"step 1"},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: step 1\n  version: 1.0.0\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: rolled\n    helm.toolkit.fluxcd.io/namespace: default\n  name: rolled\n\n---\n# Source: app/templates/deployment.yaml\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: rolled\n    helm.toolkit.fluxcd.io/namespace: default\n  name: rolled\nspec:\n  replicas: 1\n  selector:\n    matchLabels:\n      app: rolled\n  template:\n    metadata:\n      labels:\n        app: rolled\n    spec:\n      containers:\n      - image: web:1\n        name: web\n\n","version":2,"namespace":"default","apply_method":"ssa"},"metadata":{"name":"sh.helm.release.v1.rolled.v2","namespace":"default","labels":{"modifiedAt":"1798711034","name":"rolled","owner":"helm","status":"deployed","version":"2"},"managedFields":[{"manager":"helm-controller","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:release":{}},"f:metadata":{"f:labels":{".":{},"f:modifiedAt":{},"f:name":{},"f:owner":{},"f:status":{},"f:version":{}}},"f:type":{}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","type":"helm.sh/release.v1","release":{"name":"untouched","info":{"first_deployed":"2026-12-31T09:57:13.635952817Z","last_deployed":"2026-12-31T09:57:13.635952817Z","description":"Install complete","status":"superseded"},"chart":{"metadata":{"name":"app","version":"1.0.0+1","apiVersion":"v2"},"lock":null,"templates":[{"name":"templates/deployment.yaml","data":"e3stIGlmIC5WYWx1ZXMuaW1hZ2UgfX0KeyJhcGlWZXJzaW9uIjoiYXBwcy92MSIsImtpbmQiOiJEZXBsb3ltZW50IiwibWV0YWRhdGEiOnsibmFtZSI6Int7IC5SZWxlYXNlLk5hbWUgfX0ifSwic3BlYyI6eyJzZWxlY3RvciI6eyJtYXRjaExhYmVscyI6eyJhcHAiOiJ7eyAuUmVsZWFzZS5OYW1lIH19In19LCJ0ZW1wbGF0ZSI6eyJtZXRhZGF0YSI6eyJsYWJlbHMiOnsiYXBwIjoie3sgLlJlbGVhc2UuTmFtZSB9fSJ9fSwic3BlYyI6eyJjb250YWluZXJzIjpbeyJuYW1lIjoid2ViIiwiaW1hZ2UiOiJ7eyAuVmFsdWVzLmltYWdlIH19In1dfX0sInJlcGxpY2FzIjoxfX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:13Z"},{"name":"templates/extra.yaml","data":"e3stIHJhbmdlIC5WYWx1ZXMuZXh0cmEgfX0KLS0tCnt7IHRvWWFtbCAuIH19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:13Z"},{"name":"templates/hooks.yaml","data":"e3stIHJhbmdlICRldmVudCwgJGhvb2sgOj0gLlZhbHVlcy5ob29rcyB9fQotLS0KYXBpVmVyc2lvbjogYmF0Y2gvdjEKa2luZDogSm9iCm1ldGFkYXRhOiB7bmFtZToge3sgJC5SZWxlYXNlLk5hbWUgfX0te3sgJGV2ZW50IH19LCBhbm5vdGF0aW9uczoge2hlbG0uc2gvaG9vazoge3sgJGV2ZW50IH19fX0Kc3BlYzoKICBiYWNrb2ZmTGltaXQ6IDAKICB0ZW1wbGF0ZToKICAgIG1ldGFkYXRhOiB7YW5ub3RhdGlvbnM6IHtzYW5kYm94LmZhaXJsZWFkLmRldi9ydW4tc2Vjb25kczogInt7ICRob29rLnNlY29uZHMgfX0ifX0KICAgIHNwZWM6IHsicmVzdGFydFBvbGljeSI6Ik5ldmVyIiwiY29udGFpbmVycyI6W3sibmFtZSI6Imhvb2siLCJpbWFnZSI6Int7ICRob29rLmltYWdlIHwgZGVmYXVsdCBgaG9va2AgfX0ifV19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:13Z"},{"name":"templates/map.yaml","data":"YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge21hcms6IG9uZSwgdGV4dDoge3sgcXVvdGUgLlZhbHVlcy50ZXh0IH19LCB2ZXJzaW9uOiB7eyBxdW90ZSAuQ2hhcnQuVmVyc2lvbiB9fX0=","modtime":"2026-12-31T09:57:13Z"},{"name":"templates/test.yaml","data":"e3stIHdpdGggLlZhbHVlcy50ZXN0IH19CmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXRlc3QsIGFubm90YXRpb25zOiB7aGVsbS5zaC9ob29rOiB0ZXN0fX0Kc3BlYzogeyJyZXN0YXJ0UG9saWN5IjoiTmV2ZXIiLCJjb250YWluZXJzIjpbeyJuYW1lIjoiaG9vayIsImltYWdlIjoie3sgLiB9fSJ9XX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:13Z"}],"values":{"text":"prod"},"schema":null,"schemamodtime":"0001-01-01T00:00:00Z","files":null,"modtime":"2026-12-31T09:57:13Z"},"config":{"10":{"9":[],"B":{},"a":[[true]]},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: prod\n  version: 1.0.0+1\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: untouched\n    helm.toolkit.fluxcd.io/namespace: default\n  name: untouched\n\n","version":1,"namespace":"default","apply_method":"ssa"},"metadata":{"name":"sh.helm.release.v1.untouched.v1","namespace":"default","labels":{"modifiedAt":"1798711034","name":"untouched","owner":"helm","status":"superseded","version":"1"},"managedFields":[{"manager":"helm-controller","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:release":{}},"f:metadata":{"f:labels":{".":{},"f:modifiedAt":{},"f:name":{},"f:owner":{},"f:status":{},"f:version":{}}},"f:type":{}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","type":"helm.sh/release.v1","release":{"name":"untouched","info":{"first_deployed":"2026-12-31T09:57:13.635952817Z","last_deployed":"2026-12-31T09:57:33.004707078Z","description":"Upgrade complete","status":"deployed"},"chart":{"metadata":{"name":"app","version":"1.0.0+2","apiVersion":"v2"},"lock":null,"templates":[{"name":"templates/deployment.yaml","data":"e3stIGlmIC5WYWx1ZXMuaW1hZ2UgfX0KeyJhcGlWZXJzaW9uIjoiYXBwcy92MSIsImtpbmQiOiJEZXBsb3ltZW50IiwibWV0YWRhdGEiOnsibmFtZSI6Int7IC5SZWxlYXNlLk5hbWUgfX0ifSwic3BlYyI6eyJzZWxlY3RvciI6eyJtYXRjaExhYmVscyI6eyJhcHAiOiJ7eyAuUmVsZWFzZS5OYW1lIH19In19LCJ0ZW1wbGF0ZSI6eyJtZXRhZGF0YSI6eyJsYWJlbHMiOnsiYXBwIjoie3sgLlJlbGVhc2UuTmFtZSB9fSJ9fSwic3BlYyI6eyJjb250YWluZXJzIjpbeyJuYW1lIjoid2ViIiwiaW1hZ2UiOiJ7eyAuVmFsdWVzLmltYWdlIH19In1dfX0sInJlcGxpY2FzIjoxfX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:32Z"},{"name":"templates/extra.yaml","data":"e3stIHJhbmdlIC5WYWx1ZXMuZXh0cmEgfX0KLS0tCnt7IHRvWWFtbCAuIH19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:32Z"},{"name":"templates/hooks.yaml","data":"e3stIHJhbmdlICRldmVudCwgJGhvb2sgOj0gLlZhbHVlcy5ob29rcyB9fQotLS0KYXBpVmVyc2lvbjogYmF0Y2gvdjEKa2luZDogSm9iCm1ldGFkYXRhOiB7bmFtZToge3sgJC5SZWxlYXNlLk5hbWUgfX0te3sgJGV2ZW50IH19LCBhbm5vdGF0aW9uczoge2hlbG0uc2gvaG9vazoge3sgJGV2ZW50IH19fX0Kc3BlYzoKICBiYWNrb2ZmTGltaXQ6IDAKICB0ZW1wbGF0ZToKICAgIG1ldGFkYXRhOiB7YW5ub3RhdGlvbnM6IHtzYW5kYm94LmZhaXJsZWFkLmRldi9ydW4tc2Vjb25kczogInt7ICRob29rLnNlY29uZHMgfX0ifX0KICAgIHNwZWM6IHsicmVzdGFydFBvbGljeSI6Ik5ldmVyIiwiY29udGFpbmVycyI6W3sibmFtZSI6Imhvb2siLCJpbWFnZSI6Int7ICRob29rLmltYWdlIHwgZGVmYXVsdCBgaG9va2AgfX0ifV19Cnt7LSBlbmQgfX0=","modtime":"2026-12-31T09:57:32Z"},{"name":"templates/map.yaml","data":"YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnTWFwCm1ldGFkYXRhOiB7bmFtZToge3sgLlJlbGVhc2UuTmFtZSB9fX0KZGF0YToge21hcms6IG9uZSwgdGV4dDoge3sgcXVvdGUgLlZhbHVlcy50ZXh0IH19LCB2ZXJzaW9uOiB7eyBxdW90ZSAuQ2hhcnQuVmVyc2lvbiB9fX0=","modtime":"2026-12-31T09:57:32Z"},{"name":"templates/test.yaml","data":"e3stIHdpdGggLlZhbHVlcy50ZXN0IH19CmFwaVZlcnNpb246IHYxCmtpbmQ6IFBvZAptZXRhZGF0YToge25hbWU6IHt7ICQuUmVsZWFzZS5OYW1lIH19LXRlc3QsIGFubm90YXRpb25zOiB7aGVsbS5zaC9ob29rOiB0ZXN0fX0Kc3BlYzogeyJyZXN0YXJ0UG9saWN5IjoiTmV2ZXIiLCJjb250YWluZXJzIjpbeyJuYW1lIjoiaG9vayIsImltYWdlIjoie3sgLiB9fSJ9XX0Ke3stIGVuZCB9fQ==","modtime":"2026-12-31T09:57:32Z"}],"values":{"text":"prod"},"schema":null,"schemamodtime":"0001-01-01T00:00:00Z","files":null,"modtime":"2026-12-31T09:57:32Z"},"config":{"10":{"9":[],"B":{},"a":[[true]]},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"manifest":"---\n# Source: app/templates/map.yaml\napiVersion: v1\ndata:\n  mark: one\n  text: prod\n  version: 1.0.0+2\nkind: ConfigMap\nmetadata:\n  labels:\n    helm.toolkit.fluxcd.io/name: untouched\n    helm.toolkit.fluxcd.io/namespace: default\n  name: untouched\n\n","version":2,"namespace":"default","apply_method":"ssa"},"metadata":{"name":"sh.helm.release.v1.untouched.v2","namespace":"default","labels":{"modifiedAt":"1798711034","name":"untouched","owner":"helm","status":"deployed","version":"2"},"managedFields":[{"manager":"helm-controller","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:release":{}},"f:metadata":{"f:labels":{".":{},"f:modifiedAt":{},"f:name":{},"f:owner":{},"f:status":{},"f:version":{}}},"f:type":{}}}]}}'
  - '{"apiVersion":"v1","kind":"Secret","data":{"password":"bm90LWEtcmVhbC1wYXNzd29yZA==","username":"Z2l0"},"type":"Opaque","metadata":{"name":"login","namespace":"flux-system","managedFields":[{"manager":"kubectl-create","operation":"Update","apiVersion":"v1","time":"2026-12-31T09:57:02Z","fieldsType":"FieldsV1","fieldsV1":{"f:data":{".":{},"f:password":{},"f:username":{}},"f:type":{}}}]}}'
  - '{"apiVersion":"apps/v1","kind":"Deployment","spec":{"replicas":1,"selector":{"matchLabels":{"app":"db"}},"template":{"metadata":{"labels":{"app":"db"},"annotations":{"checksum":"47f5d95b648a827488d64b749bde44eef92727c06e5ca439e9a30993d39b86dc"}},"spec":{"containers":[{"name":"db","image":"example.com/db:1.0.0","resources":{},"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File","imagePullPolicy":"IfNotPresent"}],"restartPolicy":"Always","terminationGracePeriodSeconds":30,"dnsPolicy":"ClusterFirst","securityContext":{},"schedulerName":"default-scheduler"}},"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxUnavailable":"25%","maxSurge":"25%"}},"revisionHistoryLimit":10,"progressDeadlineSeconds":600},"status":{},"metadata":{"name":"db","namespace":"default","labels":{"app.kubernetes.io/managed-by":"Helm","helm.toolkit.fluxcd.io/name":"db","helm.toolkit.fluxcd.io/namespace":"default","team":"shop"},"annotations":{"meta.helm.sh/release-name":"db","meta.helm.sh/release-namespace":"default"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"apps/v1","time":"2026-12-31T09:57:14Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{},"f:meta.helm.sh/release-namespace":{}},"f:labels":{"f:app.kubernetes.io/managed-by":{},"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{},"f:team":{}}},"f:spec":{"f:selector":{},"f:template":{"f:metadata":{"f:annotations":{"f:checksum":{}},"f:labels":{"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"db\"}":{".":{},"f:image":{},"f:name":{}}}}}}}}]}}'
  - '{"apiVersion":"apps/v1","kind":"Deployment","spec":{"replicas":1,"selector":{"matchLabels":{"app":"rolled"}},"template":{"metadata":{"labels":{"app":"rolled"}},"spec":{"containers":[{"name":"web","image":"web:1","resources":{},"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File","imagePullPolicy":"IfNotPresent"}],"restartPolicy":"Always","terminationGracePeriodSeconds":30,"dnsPolicy":"ClusterFirst","securityContext":{},"schedulerName":"default-scheduler"}},"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxUnavailable":"25%","maxSurge":"25%"}},"revisionHistoryLimit":10,"progressDeadlineSeconds":600},"status":{},"metadata":{"name":"rolled","namespace":"default","labels":{"app.kubernetes.io/managed-by":"Helm","helm.toolkit.fluxcd.io/name":"rolled","helm.toolkit.fluxcd.io/namespace":"default"},"annotations":{"meta.helm.sh/release-name":"rolled","meta.helm.sh/release-namespace":"default"},"managedFields":[{"manager":"helm-controller","operation":"Apply","apiVersion":"apps/v1","time":"2026-12-31T09:57:33Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{},"f:meta.helm.sh/release-namespace":{}},"f:labels":{"f:app.kubernetes.io/managed-by":{},"f:helm.toolkit.fluxcd.io/name":{},"f:helm.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:replicas":{},"f:selector":{},"f:template":{"f:metadata":{"f:labels":{"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"web\"}":{".":{},"f:image":{},"f:name":{}}}}}}}}]}}'
  - '{"apiVersion":"apps/v1","kind":"Deployment","spec":{"replicas":1,"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"labels":{"app":"web"}},"spec":{"containers":[{"name":"web","image":"web:1","resources":{},"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File","imagePullPolicy":"IfNotPresent"}],"restartPolicy":"Always","terminationGracePeriodSeconds":30,"dnsPolicy":"ClusterFirst","securityContext":{},"schedulerName":"default-scheduler"}},"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxUnavailable":"25%","maxSurge":"25%"}},"revisionHistoryLimit":10,"progressDeadlineSeconds":600},"status":{},"metadata":{"name":"web","namespace":"default","labels":{"kustomize.toolkit.fluxcd.io/name":"web","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"manager":"kustomize-controller","operation":"Apply","apiVersion":"apps/v1","time":"2026-12-31T09:57:10Z","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:selector":{},"f:strategy":{},"f:template":{"f:metadata":{"f:labels":{"f:app":{}}},"f:spec":{"f:containers":{"k:{\"name\":\"web\"}":{".":{},"f:image":{},"f:name":{},"f:resources":{}}}}}}}}]}}'
  - '{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","spec":{"force":false,"interval":"1h","path":"./data","prune":true,"sourceRef":{"kind":"GitRepository","name":"flux-system"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:44Z","message":"Applied revision: main@sha1:<commit 2>","observedGeneration":1,"reason":"ReconciliationSucceeded","status":"True","type":"Ready"}],"history":[{"digest":"sha256:b71f65ae82d7970a35c98649669ec6d4af9cd4683651775528717e3e2106d799","firstReconciled":"2026-12-31T09:57:08Z","lastReconciled":"2026-12-31T09:57:44Z","lastReconciledDuration":"1.606815342s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<commit 2>"},"totalReconciliations":8}],"inventory":{"entries":[{"id":"default_data__ConfigMap","v":"v1"},{"id":"default_data__PersistentVolumeClaim","v":"v1"}]},"lastAppliedRevision":"main@sha1:<commit 2>","lastAttemptedRevision":"main@sha1:<commit 2>","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":1},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"flux-system","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:interval":{},"f:path":{},"f:prune":{},"f:sourceRef":{"f:kind":{},"f:name":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"gotk-kustomize-controller","operation":"Update","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:42Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAppliedRevision":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{}}},"manager":"gotk-kustomize-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:44Z"}],"name":"data","namespace":"flux-system"}}'
  - '{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","spec":{"force":false,"interval":"1h","path":"./dropped","prune":true,"sourceRef":{"kind":"GitRepository","name":"flux-system"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:44Z","message":"Applied revision: main@sha1:<commit 2>","observedGeneration":1,"reason":"ReconciliationSucceeded","status":"True","type":"Ready"}],"history":[{"digest":"sha256:bb44f1c76a07c87d8c3293d872f0963e6bd220202d3af96885fe3cbe5b45bae3","firstReconciled":"2026-12-31T09:57:13Z","lastReconciled":"2026-12-31T09:57:44Z","lastReconciledDuration":"1.421560668s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<commit 2>"},"totalReconciliations":7}],"inventory":{"entries":[{"id":"default_dropped__PersistentVolumeClaim","v":"v1"}]},"lastAppliedRevision":"main@sha1:<commit 2>","lastAttemptedRevision":"main@sha1:<commit 2>","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":1},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"parent","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:interval":{},"f:path":{},"f:prune":{},"f:sourceRef":{"f:kind":{},"f:name":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:09Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"gotk-kustomize-controller","operation":"Update","time":"2026-12-31T09:57:09Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:42Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAppliedRevision":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{}}},"manager":"gotk-kustomize-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:44Z"}],"name":"dropped","namespace":"flux-system"}}'
  - '{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","spec":{"force":false,"interval":"1h","path":"./root","prune":true,"sourceRef":{"kind":"GitRepository","name":"flux-system"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:45Z","message":"Applied revision: main@sha1:<commit 2>","observedGeneration":1,"reason":"ReconciliationSucceeded","status":"True","type":"Ready"}],"history":[{"digest":"sha256:21284723c1a961cddd913682a49b2e164aaa71e387abd3c3c05715e996a288fd","firstReconciled":"2026-12-31T09:57:07Z","lastReconciled":"2026-12-31T09:57:45Z","lastReconciledDuration":"2.75253378s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<commit 2>"},"totalReconciliations":7}],"inventory":{"entries":[{"id":"flux-system_data_kustomize.toolkit.fluxcd.io_Kustomization","v":"v1"},{"id":"flux-system_follows_kustomize.toolkit.fluxcd.io_Kustomization","v":"v1"},{"id":"flux-system_frozen_kustomize.toolkit.fluxcd.io_Kustomization","v":"v1"},{"id":"flux-system_parent_kustomize.toolkit.fluxcd.io_Kustomization","v":"v1"},{"id":"flux-system_paused_kustomize.toolkit.fluxcd.io_Kustomization","v":"v1"},{"id":"flux-system_private_kustomize.toolkit.fluxcd.io_Kustomization","v":"v1"},{"id":"flux-system_releases_kustomize.toolkit.fluxcd.io_Kustomization","v":"v1"},{"id":"flux-system_web_kustomize.toolkit.fluxcd.io_Kustomization","v":"v1"},{"id":"flux-system_charts_source.toolkit.fluxcd.io_GitRepository","v":"v1"}]},"lastAppliedRevision":"main@sha1:<commit 2>","lastAttemptedRevision":"main@sha1:<commit 2>","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":1},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"managedFields":[{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"gotk-kustomize-controller","operation":"Update","time":"2026-12-31T09:57:06Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}},"f:spec":{".":{},"f:force":{},"f:interval":{},"f:path":{},"f:prune":{},"f:sourceRef":{".":{},"f:kind":{},"f:name":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:42Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAppliedRevision":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{}}},"manager":"gotk-kustomize-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:45Z"}],"name":"flux-system","namespace":"flux-system"}}'
  - '{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","spec":{"commonMetadata":{"labels":{"until":"step-2"}},"force":false,"interval":"1h","path":"./follows","prune":true,"sourceRef":{"kind":"GitRepository","name":"flux-system"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:45Z","message":"Applied revision: main@sha1:<commit 2>","observedGeneration":1,"reason":"ReconciliationSucceeded","status":"True","type":"Ready"}],"history":[{"digest":"sha256:ca9df6f75f06464d764ea97b1ae3913311a2b923972b742983949cae7a1fea04","firstReconciled":"2026-12-31T09:57:08Z","lastReconciled":"2026-12-31T09:57:45Z","lastReconciledDuration":"2.827578449s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<commit 2>"},"totalReconciliations":8}],"inventory":{"entries":[{"id":"default_follows__ConfigMap","v":"v1"}]},"lastAppliedRevision":"main@sha1:<commit 2>","lastAttemptedRevision":"main@sha1:<commit 2>","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":1},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"flux-system","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:commonMetadata":{"f:labels":{"f:until":{}}},"f:interval":{},"f:path":{},"f:prune":{},"f:sourceRef":{"f:kind":{},"f:name":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"gotk-kustomize-controller","operation":"Update","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:42Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAppliedRevision":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{}}},"manager":"gotk-kustomize-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:45Z"}],"name":"follows","namespace":"flux-system"}}'
  - '{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","spec":{"force":false,"interval":"1h","path":"./frozen","prune":true,"sourceRef":{"kind":"GitRepository","name":"flux-system"},"suspend":false},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:45Z","message":"Applied revision: main@sha1:<commit 2>","observedGeneration":1,"reason":"ReconciliationSucceeded","status":"True","type":"Ready"}],"history":[{"digest":"sha256:ef522c441e75d971f9bb96b849dde701e7f42501f1ba65398388be1bd8ce3091","firstReconciled":"2026-12-31T09:57:12Z","lastReconciled":"2026-12-31T09:57:45Z","lastReconciledDuration":"1.904757261s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<commit 2>"},"totalReconciliations":7}],"inventory":{"entries":[{"id":"default_frozen__ConfigMap","v":"v1"}]},"lastAppliedRevision":"main@sha1:<commit 2>","lastAttemptedRevision":"main@sha1:<commit 2>","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":1},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"flux-system","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:interval":{},"f:path":{},"f:prune":{},"f:sourceRef":{"f:kind":{},"f:name":{}},"f:suspend":{}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"gotk-kustomize-controller","operation":"Update","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:42Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAppliedRevision":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{}}},"manager":"gotk-kustomize-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:45Z"}],"name":"frozen","namespace":"flux-system"}}'
  - '{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","spec":{"force":false,"interval":"1h","path":"./parent","prune":true,"sourceRef":{"kind":"GitRepository","name":"flux-system"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:45Z","message":"Applied revision: main@sha1:<commit 2>","observedGeneration":1,"reason":"ReconciliationSucceeded","status":"True","type":"Ready"}],"history":[{"digest":"sha256:3f857214684b6dd3c159c6629083f838cd871d09cd954991e122ef96e2a3419b","firstReconciled":"2026-12-31T09:57:09Z","lastReconciled":"2026-12-31T09:57:45Z","lastReconciledDuration":"2.407878854s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<commit 2>"},"totalReconciliations":8}],"inventory":{"entries":[{"id":"default_parent__ConfigMap","v":"v1"},{"id":"flux-system_dropped_kustomize.toolkit.fluxcd.io_Kustomization","v":"v1"}]},"lastAppliedRevision":"main@sha1:<commit 2>","lastAttemptedRevision":"main@sha1:<commit 2>","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":1},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"flux-system","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:interval":{},"f:path":{},"f:prune":{},"f:sourceRef":{"f:kind":{},"f:name":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"gotk-kustomize-controller","operation":"Update","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:43Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAppliedRevision":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{}}},"manager":"gotk-kustomize-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:45Z"}],"name":"parent","namespace":"flux-system"}}'
  - '{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","spec":{"force":false,"interval":"1h","path":"./paused","prune":true,"sourceRef":{"kind":"GitRepository","name":"flux-system"},"suspend":true},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:27Z","message":"Applied revision: main@sha1:<commit 1>","observedGeneration":1,"reason":"ReconciliationSucceeded","status":"True","type":"Ready"}],"history":[{"digest":"sha256:b172d78238ac826cd92efd486592816604f25ca8b88d2c3be41117a809d85b3d","firstReconciled":"2026-12-31T09:57:11Z","lastReconciled":"2026-12-31T09:57:27Z","lastReconciledDuration":"3.808841269s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<commit 1>"},"totalReconciliations":4}],"inventory":{"entries":[{"id":"default_paused__ConfigMap","v":"v1"}]},"lastAppliedRevision":"main@sha1:<commit 1>","lastAttemptedRevision":"main@sha1:<commit 1>","lastHandledReconcileAt":"01ea1ce5-a1a2-4aa9-9ff8-d2f7ca7a4a26","observedGeneration":2},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"01ea1ce5-a1a2-4aa9-9ff8-d2f7ca7a4a26"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"flux-system","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:interval":{},"f:path":{},"f:prune":{},"f:sourceRef":{"f:kind":{},"f:name":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"gotk-kustomize-controller","operation":"Update","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:23Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:suspend":{}}},"manager":"flux","operation":"Update","time":"2026-12-31T09:57:27Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAppliedRevision":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{}}},"manager":"gotk-kustomize-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:27Z"}],"name":"paused","namespace":"flux-system"}}'
  - '{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","spec":{"force":false,"interval":"1h","path":"./private","prune":true,"sourceRef":{"kind":"GitRepository","name":"charts"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:45Z","message":"Applied revision: main@sha1:<charts>","observedGeneration":1,"reason":"ReconciliationSucceeded","status":"True","type":"Ready"}],"history":[{"digest":"sha256:77f696429f9dda961590db396562093cf3e2b5d651bdc1768e57aa7538aada2d","firstReconciled":"2026-12-31T09:57:07Z","lastReconciled":"2026-12-31T09:57:45Z","lastReconciledDuration":"2.075495037s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<charts>"},"totalReconciliations":7}],"inventory":{"entries":[{"id":"default_private__ConfigMap","v":"v1"}]},"lastAppliedRevision":"main@sha1:<charts>","lastAttemptedRevision":"main@sha1:<charts>","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":1},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"flux-system","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:interval":{},"f:path":{},"f:prune":{},"f:sourceRef":{"f:kind":{},"f:name":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"gotk-kustomize-controller","operation":"Update","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:43Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAppliedRevision":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{}}},"manager":"gotk-kustomize-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:45Z"}],"name":"private","namespace":"flux-system"}}'
  - '{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","spec":{"force":false,"interval":"1h","path":"./releases","prune":true,"sourceRef":{"kind":"GitRepository","name":"flux-system"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:44Z","message":"Applied revision: main@sha1:<commit 2>","observedGeneration":1,"reason":"ReconciliationSucceeded","status":"True","type":"Ready"}],"history":[{"digest":"sha256:86cddb7601addc74bd153a4c1f0d0d7ea08fcda560b08deb880a4cd814f7f438","firstReconciled":"2026-12-31T09:57:34Z","lastReconciled":"2026-12-31T09:57:44Z","lastReconciledDuration":"1.225912668s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<commit 2>"},"totalReconciliations":3},{"digest":"sha256:3cf8e01404c256dd69aadac97a1acdfb82a3c108955902545395a582fac63980","firstReconciled":"2026-12-31T09:57:10Z","lastReconciled":"2026-12-31T09:57:26Z","lastReconciledDuration":"3.047619296s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<commit 1>"},"totalReconciliations":4}],"inventory":{"entries":[{"id":"default_db-values__Secret","v":"v1"},{"id":"default_by-revision_helm.toolkit.fluxcd.io_HelmRelease","v":"v2"},{"id":"default_db_helm.toolkit.fluxcd.io_HelmRelease","v":"v2"},{"id":"default_failed_helm.toolkit.fluxcd.io_HelmRelease","v":"v2"},{"id":"default_packed_helm.toolkit.fluxcd.io_HelmRelease","v":"v2"},{"id":"default_rolled_helm.toolkit.fluxcd.io_HelmRelease","v":"v2"},{"id":"default_untouched_helm.toolkit.fluxcd.io_HelmRelease","v":"v2"},{"id":"flux-system_packed_source.toolkit.fluxcd.io_OCIRepository","v":"v1"}]},"lastAppliedRevision":"main@sha1:<commit 2>","lastAttemptedRevision":"main@sha1:<commit 2>","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":1},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"flux-system","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:interval":{},"f:path":{},"f:prune":{},"f:sourceRef":{"f:kind":{},"f:name":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"gotk-kustomize-controller","operation":"Update","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:42Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAppliedRevision":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{}}},"manager":"gotk-kustomize-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:44Z"}],"name":"releases","namespace":"flux-system"}}'
  - '{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","kind":"Kustomization","spec":{"force":false,"interval":"1h","path":"./web","prune":true,"sourceRef":{"kind":"GitRepository","name":"flux-system"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:44Z","message":"Applied revision: main@sha1:<commit 2>","observedGeneration":1,"reason":"ReconciliationSucceeded","status":"True","type":"Ready"}],"history":[{"digest":"sha256:1bcf08fa19d224c74630121100c90bb682642cc5f1d4048b85124911728350ef","firstReconciled":"2026-12-31T09:57:13Z","lastReconciled":"2026-12-31T09:57:44Z","lastReconciledDuration":"1.678985291s","lastReconciledStatus":"ReconciliationSucceeded","metadata":{"revision":"main@sha1:<commit 2>"},"totalReconciliations":7}],"inventory":{"entries":[{"id":"default_web_apps_Deployment","v":"v1"}]},"lastAppliedRevision":"main@sha1:<commit 2>","lastAttemptedRevision":"main@sha1:<commit 2>","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":1},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"flux-system","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:interval":{},"f:path":{},"f:prune":{},"f:sourceRef":{"f:kind":{},"f:name":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"gotk-kustomize-controller","operation":"Update","time":"2026-12-31T09:57:07Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:42Z"},{"apiVersion":"kustomize.toolkit.fluxcd.io/v1","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAppliedRevision":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{}}},"manager":"gotk-kustomize-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:44Z"}],"name":"web","namespace":"flux-system"}}'
  - "{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"kind\":\"OCIRepository\",\"spec\":{\"insecure\":true,\"interval\":\"1h\",\"provider\":\"generic\",\"ref\":{\"tag\":\"1.0.0\"},\"timeout\":\"60s\",\"url\":\"oci://<registry>app\"},\"status\":{\"artifact\":{\"digest\":\"sha256:1f17ce2410e07f29967ff33a7252a9fe1c1b5ff5a0bfff186e451e67f6fd5e92\",\"lastUpdateTime\":\"2026-12-31T09:57:11Z\",\"path\":\"ocirepository/flux-system/packed/sha256:<chart digest>.tar.gz\",\"revision\":\"1.0.0@sha256:<chart digest>\",\"size\":837,\"url\":\"http://127.0.0.1:45013/ocirepository/flux-system/packed/sha256:<chart digest>.tar.gz\"},\"conditions\":[{\"lastTransitionTime\":\"2026-12-31T09:57:11Z\",\"message\":\"stored artifact for digest '1.0.0@sha256:<chart digest>'\",\"observedGeneration\":1,\"reason\":\"Succeeded\",\"status\":\"True\",\"type\":\"Ready\"},{\"lastTransitionTime\":\"2026-12-31T09:57:11Z\",\"message\":\"stored artifact for digest '1.0.0@sha256:<chart digest>'\",\"observedGeneration\":1,\"reason\":\"Succeeded\",\"status\":\"True\",\"type\":\"ArtifactInStorage\"}],\"lastHandledReconcileAt\":\"cb4a938d-add5-4b92-9463-fb65ab864696\",\"observedGeneration\":1,\"url\":\"http://127.0.0.1:45013/ocirepository/flux-system/packed/latest.tar.gz\"},\"metadata\":{\"annotations\":{\"reconcile.fluxcd.io/requestedAt\":\"cb4a938d-add5-4b92-9463-fb65ab864696\"},\"finalizers\":[\"finalizers.fluxcd.io\"],\"labels\":{\"kustomize.toolkit.fluxcd.io/name\":\"releases\",\"kustomize.toolkit.fluxcd.io/namespace\":\"flux-system\"},\"managedFields\":[{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:labels\":{\"f:kustomize.toolkit.fluxcd.io/name\":{},\"f:kustomize.toolkit.fluxcd.io/namespace\":{}}},\"f:spec\":{\"f:insecure\":{},\"f:interval\":{},\"f:ref\":{\"f:tag\":{}},\"f:url\":{}}},\"manager\":\"kustomize-controller\",\"operation\":\"Apply\",\"time\":\"2026-12-31T09:57:10Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:finalizers\":{\".\":{},\"v:\\\"finalizers.fluxcd.io\\\"\":{}}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:10Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:status\":{\"f:artifact\":{\".\":{},\"f:digest\":{},\"f:lastUpdateTime\":{},\"f:path\":{},\"f:revision\":{},\"f:size\":{},\"f:url\":{}},\"f:conditions\":{},\"f:lastHandledReconcileAt\":{},\"f:observedGeneration\":{},\"f:url\":{}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"subresource\":\"status\",\"time\":\"2026-12-31T09:57:41Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:annotations\":{\".\":{},\"f:reconcile.fluxcd.io/requestedAt\":{}}}},\"manager\":\"unknown\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:41Z\"}],\"name\":\"packed\",\"namespace\":\"flux-system\"}}"
  - "{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"kind\":\"GitRepository\",\"spec\":{\"interval\":\"1h\",\"ref\":{\"branch\":\"main\"},\"secretRef\":{\"name\":\"login\"},\"timeout\":\"60s\",\"url\":\"<git>/charts.git\"},\"status\":{\"artifact\":{\"digest\":\"sha256:c804423b57c875c925313e4ff9352ccb05ad684a6d17f813647c08719bbac3b9\",\"lastUpdateTime\":\"2026-12-31T09:57:07Z\",\"path\":\"gitrepository/flux-system/charts/<charts>.tar.gz\",\"revision\":\"main@sha1:<charts>\",\"size\":934,\"url\":\"http://127.0.0.1:45013/gitrepository/flux-system/charts/<charts>.tar.gz\"},\"conditions\":[{\"lastTransitionTime\":\"2026-12-31T09:57:07Z\",\"message\":\"stored artifact for revision 'main@sha1:<charts>'\",\"observedGeneration\":1,\"reason\":\"Succeeded\",\"status\":\"True\",\"type\":\"Ready\"},{\"lastTransitionTime\":\"2026-12-31T09:57:07Z\",\"message\":\"stored artifact for revision 'main@sha1:<charts>'\",\"observedGeneration\":1,\"reason\":\"Succeeded\",\"status\":\"True\",\"type\":\"ArtifactInStorage\"}],\"lastHandledReconcileAt\":\"cb4a938d-add5-4b92-9463-fb65ab864696\",\"observedGeneration\":1},\"metadata\":{\"annotations\":{\"reconcile.fluxcd.io/requestedAt\":\"cb4a938d-add5-4b92-9463-fb65ab864696\"},\"finalizers\":[\"finalizers.fluxcd.io\"],\"labels\":{\"kustomize.toolkit.fluxcd.io/name\":\"flux-system\",\"kustomize.toolkit.fluxcd.io/namespace\":\"flux-system\"},\"managedFields\":[{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:labels\":{\"f:kustomize.toolkit.fluxcd.io/name\":{},\"f:kustomize.toolkit.fluxcd.io/namespace\":{}}},\"f:spec\":{\"f:interval\":{},\"f:ref\":{\"f:branch\":{}},\"f:secretRef\":{\"f:name\":{}},\"f:url\":{}}},\"manager\":\"kustomize-controller\",\"operation\":\"Apply\",\"time\":\"2026-12-31T09:57:07Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:finalizers\":{\".\":{},\"v:\\\"finalizers.fluxcd.io\\\"\":{}}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:07Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:status\":{\"f:artifact\":{\".\":{},\"f:digest\":{},\"f:lastUpdateTime\":{},\"f:path\":{},\"f:revision\":{},\"f:size\":{},\"f:url\":{}},\"f:conditions\":{},\"f:lastHandledReconcileAt\":{},\"f:observedGeneration\":{}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"subresource\":\"status\",\"time\":\"2026-12-31T09:57:41Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:annotations\":{\".\":{},\"f:reconcile.fluxcd.io/requestedAt\":{}}}},\"manager\":\"unknown\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:41Z\"}],\"name\":\"charts\",\"namespace\":\"flux-system\"}}"
  - "{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"kind\":\"GitRepository\",\"spec\":{\"interval\":\"1h\",\"ref\":{\"branch\":\"main\"},\"timeout\":\"60s\",\"url\":\"<git>/fleet.git\"},\"status\":{\"artifact\":{\"digest\":\"sha256:91cf1fab40085259778596ee0fdfc31d8cf1f92dcbe968d575fe1bf7a8083e06\",\"lastUpdateTime\":\"2026-12-31T09:57:28Z\",\"path\":\"gitrepository/flux-system/flux-system/<commit 2>.tar.gz\",\"revision\":\"main@sha1:<commit 2>\",\"size\":2891,\"url\":\"http://127.0.0.1:45013/gitrepository/flux-system/flux-system/<commit 2>.tar.gz\"},\"conditions\":[{\"lastTransitionTime\":\"2026-12-31T09:57:28Z\",\"message\":\"stored artifact for revision 'main@sha1:<commit 2>'\",\"observedGeneration\":1,\"reason\":\"Succeeded\",\"status\":\"True\",\"type\":\"Ready\"},{\"lastTransitionTime\":\"2026-12-31T09:57:28Z\",\"message\":\"stored artifact for revision 'main@sha1:<commit 2>'\",\"observedGeneration\":1,\"reason\":\"Succeeded\",\"status\":\"True\",\"type\":\"ArtifactInStorage\"}],\"lastHandledReconcileAt\":\"cb4a938d-add5-4b92-9463-fb65ab864696\",\"observedGeneration\":1},\"metadata\":{\"annotations\":{\"reconcile.fluxcd.io/requestedAt\":\"cb4a938d-add5-4b92-9463-fb65ab864696\"},\"finalizers\":[\"finalizers.fluxcd.io\"],\"managedFields\":[{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:finalizers\":{\".\":{},\"v:\\\"finalizers.fluxcd.io\\\"\":{}}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:06Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:status\":{\"f:artifact\":{\".\":{},\"f:digest\":{},\"f:lastUpdateTime\":{},\"f:path\":{},\"f:revision\":{},\"f:size\":{},\"f:url\":{}},\"f:conditions\":{},\"f:lastHandledReconcileAt\":{},\"f:observedGeneration\":{}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"subresource\":\"status\",\"time\":\"2026-12-31T09:57:41Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:annotations\":{\".\":{},\"f:reconcile.fluxcd.io/requestedAt\":{}}},\"f:spec\":{\".\":{},\"f:interval\":{},\"f:ref\":{\".\":{},\"f:branch\":{}},\"f:timeout\":{},\"f:url\":{}}},\"manager\":\"unknown\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:41Z\"}],\"name\":\"flux-system\",\"namespace\":\"flux-system\"}}"
  - "{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"kind\":\"HelmChart\",\"spec\":{\"chart\":\"./app\",\"interval\":\"1h0m0s\",\"reconcileStrategy\":\"Revision\",\"sourceRef\":{\"kind\":\"GitRepository\",\"name\":\"charts\"},\"valuesFiles\":[\"app/values.yaml\",\"prod.yaml\"],\"version\":\"*\"},\"status\":{\"artifact\":{\"digest\":\"sha256:4892333e90758dc6aecef8b2317c6bea77dee106d2d821948a0294708c9c7d77\",\"lastUpdateTime\":\"2026-12-31T09:57:12Z\",\"path\":\"helmchart/flux-system/default-by-revision/app-1.0.0+<short charts>.1.tgz\",\"revision\":\"1.0.0+<short charts>.1\",\"size\":859,\"url\":\"http://127.0.0.1:45013/helmchart/flux-system/default-by-revision/app-1.0.0+<short charts>.1.tgz\"},\"conditions\":[{\"lastTransitionTime\":\"2026-12-31T09:57:12Z\",\"message\":\"packaged 'app' chart with version '1.0.0+<short charts>.1' and merged values files [app/values.yaml prod.yaml]\",\"observedGeneration\":1,\"reason\":\"ChartPackageSucceeded\",\"status\":\"True\",\"type\":\"Ready\"},{\"lastTransitionTime\":\"2026-12-31T09:57:12Z\",\"message\":\"packaged 'app' chart with version '1.0.0+<short charts>.1' and merged values files [app/values.yaml prod.yaml]\",\"observedGeneration\":1,\"reason\":\"ChartPackageSucceeded\",\"status\":\"True\",\"type\":\"ArtifactInStorage\"}],\"lastHandledReconcileAt\":\"3f74a561-f933-48a9-870f-f2acf892694b\",\"observedChartName\":\"app\",\"observedGeneration\":1,\"observedSourceArtifactRevision\":\"main@sha1:<charts>\",\"url\":\"http://127.0.0.1:45013/helmchart/flux-system/default-by-revision/latest.tar.gz\"},\"metadata\":{\"annotations\":{\"reconcile.fluxcd.io/requestedAt\":\"3f74a561-f933-48a9-870f-f2acf892694b\"},\"finalizers\":[\"finalizers.fluxcd.io\"],\"labels\":{\"helm.toolkit.fluxcd.io/name\":\"by-revision\",\"helm.toolkit.fluxcd.io/namespace\":\"default\"},\"managedFields\":[{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:labels\":{\"f:helm.toolkit.fluxcd.io/name\":{},\"f:helm.toolkit.fluxcd.io/namespace\":{}}},\"f:spec\":{\"f:chart\":{},\"f:interval\":{},\"f:reconcileStrategy\":{},\"f:sourceRef\":{\"f:kind\":{},\"f:name\":{}},\"f:valuesFiles\":{},\"f:version\":{}}},\"manager\":\"helm-controller\",\"operation\":\"Apply\",\"time\":\"2026-12-31T09:57:10Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:finalizers\":{\".\":{},\"v:\\\"finalizers.fluxcd.io\\\"\":{}}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:10Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:status\":{\"f:artifact\":{\".\":{},\"f:digest\":{},\"f:lastUpdateTime\":{},\"f:path\":{},\"f:revision\":{},\"f:size\":{},\"f:url\":{}},\"f:conditions\":{},\"f:lastHandledReconcileAt\":{},\"f:observedChartName\":{},\"f:observedGeneration\":{},\"f:observedSourceArtifactRevision\":{},\"f:url\":{}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"subresource\":\"status\",\"time\":\"2026-12-31T09:57:42Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:annotations\":{\".\":{},\"f:reconcile.fluxcd.io/requestedAt\":{}}}},\"manager\":\"unknown\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:42Z\"}],\"name\":\"default-by-revision\",\"namespace\":\"flux-system\"}}"
  - "{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"kind\":\"HelmChart\",\"spec\":{\"chart\":\"./db\",\"interval\":\"1h0m0s\",\"reconcileStrategy\":\"ChartVersion\",\"sourceRef\":{\"kind\":\"GitRepository\",\"name\":\"flux-system\"},\"version\":\"*\"},\"status\":{\"artifact\":{\"digest\":\"sha256:8ad4606b390f1de6e97c6830d4e2bd7c1d024ee7c1e60c5aead329400e6d6a86\",\"lastUpdateTime\":\"2026-12-31T09:57:12Z\",\"path\":\"helmchart/flux-system/default-db/app-1.0.0.tgz\",\"revision\":\"1.0.0\",\"size\":1205,\"url\":\"http://127.0.0.1:45013/helmchart/flux-system/default-db/app-1.0.0.tgz\"},\"conditions\":[{\"lastTransitionTime\":\"2026-12-31T09:57:12Z\",\"message\":\"packaged 'app' chart with version '1.0.0'\",\"observedGeneration\":1,\"reason\":\"ChartPackageSucceeded\",\"status\":\"True\",\"type\":\"Ready\"},{\"lastTransitionTime\":\"2026-12-31T09:57:12Z\",\"message\":\"packaged 'app' chart with version '1.0.0'\",\"observedGeneration\":1,\"reason\":\"ChartPackageSucceeded\",\"status\":\"True\",\"type\":\"ArtifactInStorage\"}],\"lastHandledReconcileAt\":\"3f74a561-f933-48a9-870f-f2acf892694b\",\"observedChartName\":\"app\",\"observedGeneration\":1,\"observedSourceArtifactRevision\":\"main@sha1:<commit 2>\",\"url\":\"http://127.0.0.1:45013/helmchart/flux-system/default-db/latest.tar.gz\"},\"metadata\":{\"annotations\":{\"reconcile.fluxcd.io/requestedAt\":\"3f74a561-f933-48a9-870f-f2acf892694b\"},\"finalizers\":[\"finalizers.fluxcd.io\"],\"labels\":{\"helm.toolkit.fluxcd.io/name\":\"db\",\"helm.toolkit.fluxcd.io/namespace\":\"default\"},\"managedFields\":[{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:labels\":{\"f:helm.toolkit.fluxcd.io/name\":{},\"f:helm.toolkit.fluxcd.io/namespace\":{}}},\"f:spec\":{\"f:chart\":{},\"f:interval\":{},\"f:reconcileStrategy\":{},\"f:sourceRef\":{\"f:kind\":{},\"f:name\":{}},\"f:version\":{}}},\"manager\":\"helm-controller\",\"operation\":\"Apply\",\"time\":\"2026-12-31T09:57:10Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:finalizers\":{\".\":{},\"v:\\\"finalizers.fluxcd.io\\\"\":{}}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:10Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:status\":{\"f:artifact\":{\".\":{},\"f:digest\":{},\"f:lastUpdateTime\":{},\"f:path\":{},\"f:revision\":{},\"f:size\":{},\"f:url\":{}},\"f:conditions\":{},\"f:lastHandledReconcileAt\":{},\"f:observedChartName\":{},\"f:observedGeneration\":{},\"f:observedSourceArtifactRevision\":{},\"f:url\":{}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"subresource\":\"status\",\"time\":\"2026-12-31T09:57:42Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:annotations\":{\".\":{},\"f:reconcile.fluxcd.io/requestedAt\":{}}}},\"manager\":\"unknown\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:42Z\"}],\"name\":\"default-db\",\"namespace\":\"flux-system\"}}"
  - "{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"kind\":\"HelmChart\",\"spec\":{\"chart\":\"./app\",\"interval\":\"1h0m0s\",\"reconcileStrategy\":\"ChartVersion\",\"sourceRef\":{\"kind\":\"GitRepository\",\"name\":\"charts\"},\"version\":\"*\"},\"status\":{\"artifact\":{\"digest\":\"sha256:c4a4ff4d36bfc7d2e64c6afb087d4fcbca7feab11e2172c9f00add953d5a4245\",\"lastUpdateTime\":\"2026-12-31T09:57:11Z\",\"path\":\"helmchart/flux-system/default-failed/app-1.0.0.tgz\",\"revision\":\"1.0.0\",\"size\":843,\"url\":\"http://127.0.0.1:45013/helmchart/flux-system/default-failed/app-1.0.0.tgz\"},\"conditions\":[{\"lastTransitionTime\":\"2026-12-31T09:57:11Z\",\"message\":\"packaged 'app' chart with version '1.0.0'\",\"observedGeneration\":1,\"reason\":\"ChartPackageSucceeded\",\"status\":\"True\",\"type\":\"Ready\"},{\"lastTransitionTime\":\"2026-12-31T09:57:11Z\",\"message\":\"packaged 'app' chart with version '1.0.0'\",\"observedGeneration\":1,\"reason\":\"ChartPackageSucceeded\",\"status\":\"True\",\"type\":\"ArtifactInStorage\"}],\"lastHandledReconcileAt\":\"3f74a561-f933-48a9-870f-f2acf892694b\",\"observedChartName\":\"app\",\"observedGeneration\":1,\"observedSourceArtifactRevision\":\"main@sha1:<charts>\",\"url\":\"http://127.0.0.1:45013/helmchart/flux-system/default-failed/latest.tar.gz\"},\"metadata\":{\"annotations\":{\"reconcile.fluxcd.io/requestedAt\":\"3f74a561-f933-48a9-870f-f2acf892694b\"},\"finalizers\":[\"finalizers.fluxcd.io\"],\"labels\":{\"helm.toolkit.fluxcd.io/name\":\"failed\",\"helm.toolkit.fluxcd.io/namespace\":\"default\"},\"managedFields\":[{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:labels\":{\"f:helm.toolkit.fluxcd.io/name\":{},\"f:helm.toolkit.fluxcd.io/namespace\":{}}},\"f:spec\":{\"f:chart\":{},\"f:interval\":{},\"f:reconcileStrategy\":{},\"f:sourceRef\":{\"f:kind\":{},\"f:name\":{}},\"f:version\":{}}},\"manager\":\"helm-controller\",\"operation\":\"Apply\",\"time\":\"2026-12-31T09:57:10Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:finalizers\":{\".\":{},\"v:\\\"finalizers.fluxcd.io\\\"\":{}}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:10Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:status\":{\"f:artifact\":{\".\":{},\"f:digest\":{},\"f:lastUpdateTime\":{},\"f:path\":{},\"f:revision\":{},\"f:size\":{},\"f:url\":{}},\"f:conditions\":{},\"f:lastHandledReconcileAt\":{},\"f:observedChartName\":{},\"f:observedGeneration\":{},\"f:observedSourceArtifactRevision\":{},\"f:url\":{}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"subresource\":\"status\",\"time\":\"2026-12-31T09:57:42Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:annotations\":{\".\":{},\"f:reconcile.fluxcd.io/requestedAt\":{}}}},\"manager\":\"unknown\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:42Z\"}],\"name\":\"default-failed\",\"namespace\":\"flux-system\"}}"
  - "{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"kind\":\"HelmChart\",\"spec\":{\"chart\":\"./app\",\"interval\":\"1h0m0s\",\"reconcileStrategy\":\"ChartVersion\",\"sourceRef\":{\"kind\":\"GitRepository\",\"name\":\"charts\"},\"version\":\"*\"},\"status\":{\"artifact\":{\"digest\":\"sha256:c4a4ff4d36bfc7d2e64c6afb087d4fcbca7feab11e2172c9f00add953d5a4245\",\"lastUpdateTime\":\"2026-12-31T09:57:11Z\",\"path\":\"helmchart/flux-system/default-rolled/app-1.0.0.tgz\",\"revision\":\"1.0.0\",\"size\":843,\"url\":\"http://127.0.0.1:45013/helmchart/flux-system/default-rolled/app-1.0.0.tgz\"},\"conditions\":[{\"lastTransitionTime\":\"2026-12-31T09:57:12Z\",\"message\":\"packaged 'app' chart with version '1.0.0'\",\"observedGeneration\":1,\"reason\":\"ChartPackageSucceeded\",\"status\":\"True\",\"type\":\"Ready\"},{\"lastTransitionTime\":\"2026-12-31T09:57:11Z\",\"message\":\"packaged 'app' chart with version '1.0.0'\",\"observedGeneration\":1,\"reason\":\"ChartPackageSucceeded\",\"status\":\"True\",\"type\":\"ArtifactInStorage\"}],\"lastHandledReconcileAt\":\"3f74a561-f933-48a9-870f-f2acf892694b\",\"observedChartName\":\"app\",\"observedGeneration\":1,\"observedSourceArtifactRevision\":\"main@sha1:<charts>\",\"url\":\"http://127.0.0.1:45013/helmchart/flux-system/default-rolled/latest.tar.gz\"},\"metadata\":{\"annotations\":{\"reconcile.fluxcd.io/requestedAt\":\"3f74a561-f933-48a9-870f-f2acf892694b\"},\"finalizers\":[\"finalizers.fluxcd.io\"],\"labels\":{\"helm.toolkit.fluxcd.io/name\":\"rolled\",\"helm.toolkit.fluxcd.io/namespace\":\"default\"},\"managedFields\":[{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:labels\":{\"f:helm.toolkit.fluxcd.io/name\":{},\"f:helm.toolkit.fluxcd.io/namespace\":{}}},\"f:spec\":{\"f:chart\":{},\"f:interval\":{},\"f:reconcileStrategy\":{},\"f:sourceRef\":{\"f:kind\":{},\"f:name\":{}},\"f:version\":{}}},\"manager\":\"helm-controller\",\"operation\":\"Apply\",\"time\":\"2026-12-31T09:57:10Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:finalizers\":{\".\":{},\"v:\\\"finalizers.fluxcd.io\\\"\":{}}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:10Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:status\":{\"f:artifact\":{\".\":{},\"f:digest\":{},\"f:lastUpdateTime\":{},\"f:path\":{},\"f:revision\":{},\"f:size\":{},\"f:url\":{}},\"f:conditions\":{},\"f:lastHandledReconcileAt\":{},\"f:observedChartName\":{},\"f:observedGeneration\":{},\"f:observedSourceArtifactRevision\":{},\"f:url\":{}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"subresource\":\"status\",\"time\":\"2026-12-31T09:57:42Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:annotations\":{\".\":{},\"f:reconcile.fluxcd.io/requestedAt\":{}}}},\"manager\":\"unknown\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:42Z\"}],\"name\":\"default-rolled\",\"namespace\":\"flux-system\"}}"
  - "{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"kind\":\"HelmChart\",\"spec\":{\"chart\":\"./app\",\"interval\":\"1h0m0s\",\"reconcileStrategy\":\"ChartVersion\",\"sourceRef\":{\"kind\":\"GitRepository\",\"name\":\"charts\"},\"valuesFiles\":[\"app/values.yaml\",\"prod.yaml\"],\"version\":\"1.x\"},\"status\":{\"artifact\":{\"digest\":\"sha256:58421c8b9195e5d9bdb97899d4e51dd8c09ae98a34967ac28a7a555af39165b0\",\"lastUpdateTime\":\"2026-12-31T09:57:32Z\",\"path\":\"helmchart/flux-system/default-untouched/app-1.0.0+2.tgz\",\"revision\":\"1.0.0+2\",\"size\":850,\"url\":\"http://127.0.0.1:45013/helmchart/flux-system/default-untouched/app-1.0.0+2.tgz\"},\"conditions\":[{\"lastTransitionTime\":\"2026-12-31T09:57:32Z\",\"message\":\"packaged 'app' chart with version '1.0.0+2' and merged values files [app/values.yaml prod.yaml]\",\"observedGeneration\":2,\"reason\":\"ChartPackageSucceeded\",\"status\":\"True\",\"type\":\"Ready\"},{\"lastTransitionTime\":\"2026-12-31T09:57:32Z\",\"message\":\"packaged 'app' chart with version '1.0.0+2' and merged values files [app/values.yaml prod.yaml]\",\"observedGeneration\":2,\"reason\":\"ChartPackageSucceeded\",\"status\":\"True\",\"type\":\"ArtifactInStorage\"}],\"lastHandledReconcileAt\":\"3f74a561-f933-48a9-870f-f2acf892694b\",\"observedChartName\":\"app\",\"observedGeneration\":2,\"observedSourceArtifactRevision\":\"main@sha1:<charts>\",\"url\":\"http://127.0.0.1:45013/helmchart/flux-system/default-untouched/latest.tar.gz\"},\"metadata\":{\"annotations\":{\"reconcile.fluxcd.io/requestedAt\":\"3f74a561-f933-48a9-870f-f2acf892694b\"},\"finalizers\":[\"finalizers.fluxcd.io\"],\"labels\":{\"helm.toolkit.fluxcd.io/name\":\"untouched\",\"helm.toolkit.fluxcd.io/namespace\":\"default\"},\"managedFields\":[{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:labels\":{\"f:helm.toolkit.fluxcd.io/name\":{},\"f:helm.toolkit.fluxcd.io/namespace\":{}}},\"f:spec\":{\"f:chart\":{},\"f:interval\":{},\"f:reconcileStrategy\":{},\"f:sourceRef\":{\"f:kind\":{},\"f:name\":{}},\"f:valuesFiles\":{},\"f:version\":{}}},\"manager\":\"helm-controller\",\"operation\":\"Apply\",\"time\":\"2026-12-31T09:57:31Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:finalizers\":{\".\":{},\"v:\\\"finalizers.fluxcd.io\\\"\":{}}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:11Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:status\":{\"f:artifact\":{\".\":{},\"f:digest\":{},\"f:lastUpdateTime\":{},\"f:path\":{},\"f:revision\":{},\"f:size\":{},\"f:url\":{}},\"f:conditions\":{},\"f:lastHandledReconcileAt\":{},\"f:observedChartName\":{},\"f:observedGeneration\":{},\"f:observedSourceArtifactRevision\":{},\"f:url\":{}}},\"manager\":\"source-controller\",\"operation\":\"Update\",\"subresource\":\"status\",\"time\":\"2026-12-31T09:57:42Z\"},{\"apiVersion\":\"source.toolkit.fluxcd.io/v1\",\"fieldsType\":\"FieldsV1\",\"fieldsV1\":{\"f:metadata\":{\"f:annotations\":{\".\":{},\"f:reconcile.fluxcd.io/requestedAt\":{}}}},\"manager\":\"unknown\",\"operation\":\"Update\",\"time\":\"2026-12-31T09:57:42Z\"}],\"name\":\"default-untouched\",\"namespace\":\"flux-system\"}}"
  - '{"apiVersion":"helm.toolkit.fluxcd.io/v2","kind":"HelmRelease","spec":{"chart":{"spec":{"chart":"./app","reconcileStrategy":"Revision","sourceRef":{"kind":"GitRepository","name":"charts","namespace":"flux-system"},"valuesFiles":["app/values.yaml","prod.yaml"],"version":"*"}},"install":{"disableWait":true},"interval":"1h","rollback":{"disableWait":true},"upgrade":{"disableWait":true},"values":{"text":"step 1"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:33Z","message":"Helm upgrade succeeded for release default/by-revision.v2 with chart app@1.0.0+<short charts>.1","observedGeneration":2,"reason":"UpgradeSucceeded","status":"True","type":"Ready"},{"lastTransitionTime":"2026-12-31T09:57:33Z","message":"Helm upgrade succeeded for release default/by-revision.v2 with chart app@1.0.0+<short charts>.1","observedGeneration":2,"reason":"UpgradeSucceeded","status":"True","type":"Released"}],"helmChart":"flux-system/default-by-revision","history":[{"action":"upgrade","apiVersion":"v2","chartName":"app","chartVersion":"1.0.0+<short charts>.1","configDigest":"sha256:a5cd2eb6ef9a8f0156e91e61cc23a53796b8be889c655c2924de67881670d423","digest":"sha256:f24caa3c1b63e330caed903d7ef8c66ee123844feff52c3a1cfba07d95dc6d76","firstDeployed":"2026-12-31T09:57:12Z","lastDeployed":"2026-12-31T09:57:32Z","name":"by-revision","namespace":"default","status":"deployed","version":2},{"apiVersion":"v2","chartName":"app","chartVersion":"1.0.0+<short charts>.1","configDigest":"sha256:c0768bf57a300a88da6a81f6569016231d29aa83ec7d00258402bbb9e0a4a00b","digest":"sha256:886b3587d6e6f5777d3a2d6c8b0640450191447b0199ef85bebc653ecbca8c03","firstDeployed":"2026-12-31T09:57:12Z","lastDeployed":"2026-12-31T09:57:12Z","name":"by-revision","namespace":"default","status":"superseded","version":1}],"inventory":{"entries":[{"id":"default_by-revision__ConfigMap","v":"v1"}]},"lastAttemptedConfigDigest":"sha256:a5cd2eb6ef9a8f0156e91e61cc23a53796b8be889c655c2924de67881670d423","lastAttemptedGeneration":2,"lastAttemptedReleaseAction":"upgrade","lastAttemptedReleaseActionDuration":"1.565861886s","lastAttemptedRevision":"1.0.0+<short charts>.1","lastHandledForceAt":"once","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":2,"storageNamespace":"default"},"metadata":{"annotations":{"reconcile.fluxcd.io/forceAt":"once","reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"releases","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:reconcile.fluxcd.io/forceAt":{}},"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:chart":{"f:spec":{"f:chart":{},"f:reconcileStrategy":{},"f:sourceRef":{"f:kind":{},"f:name":{},"f:namespace":{}},"f:valuesFiles":{}}},"f:install":{"f:disableWait":{}},"f:interval":{},"f:rollback":{"f:disableWait":{}},"f:upgrade":{"f:disableWait":{}},"f:values":{"f:text":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:44Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"helm-controller","operation":"Update","time":"2026-12-31T09:57:09Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:helmChart":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAttemptedConfigDigest":{},"f:lastAttemptedGeneration":{},"f:lastAttemptedReleaseAction":{},"f:lastAttemptedReleaseActionDuration":{},"f:lastAttemptedRevision":{},"f:lastHandledForceAt":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{},"f:storageNamespace":{}}},"manager":"helm-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:44Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:44Z"}],"name":"by-revision","namespace":"default"}}'
  - '{"apiVersion":"helm.toolkit.fluxcd.io/v2","kind":"HelmRelease","spec":{"chart":{"spec":{"chart":"./db","reconcileStrategy":"ChartVersion","sourceRef":{"kind":"GitRepository","name":"flux-system","namespace":"flux-system"},"version":"*"}},"commonMetadata":{"labels":{"team":"shop"}},"driftDetection":{"mode":"enabled"},"install":{"disableWait":true},"interval":"1h","postRenderers":[{"kustomize":{"images":[{"name":"db","newName":"example.com/db"}],"patches":[{"patch":"[{\"op\":\"add\",\"path\":\"/data/a\",\"value\":\"<b>\"}]","target":{"kind":"ConfigMap","name":"db"}}]}}],"rollback":{"disableWait":true},"test":{"enable":true},"upgrade":{"disableWait":true},"values":{"10":{"9":[],"B":{},"a":[[true]]},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]},"valuesFrom":[{"kind":"Secret","name":"db-values","targetPath":"auth.token","valuesKey":"token"}]},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:14Z","message":"Helm test succeeded for release default/db.v1 with chart app@1.0.0: 1 test hook completed successfully","observedGeneration":1,"reason":"TestSucceeded","status":"True","type":"Ready"},{"lastTransitionTime":"2026-12-31T09:57:14Z","message":"No drift detected against the cluster state","observedGeneration":1,"reason":"NoDriftDetected","status":"False","type":"Drifted"},{"lastTransitionTime":"2026-12-31T09:57:14Z","message":"Helm install succeeded for release default/db.v1 with chart app@1.0.0","observedGeneration":1,"reason":"InstallSucceeded","status":"True","type":"Released"},{"lastTransitionTime":"2026-12-31T09:57:14Z","message":"Helm test succeeded for release default/db.v1 with chart app@1.0.0: 1 test hook completed successfully","observedGeneration":1,"reason":"TestSucceeded","status":"True","type":"TestSuccess"}],"helmChart":"flux-system/default-db","history":[{"action":"install","apiVersion":"v2","appVersion":"1.0.0","chartName":"app","chartVersion":"1.0.0","configDigest":"sha256:a20ddcc550df00062522faa3ff19b09ff7edde7b4abad541cfe47e670f7713fd","digest":"sha256:ca91319e60d3eeabd50c7de2f472da54911d4e8abb44dc14e798631f6f189744","firstDeployed":"2026-12-31T09:57:13Z","lastDeployed":"2026-12-31T09:57:13Z","name":"db","namespace":"default","status":"deployed","testHooks":{"db-tes":{"lastCompleted":"2026-12-31T09:57:14Z","lastStarted":"2026-12-31T09:57:14Z","phase":"Succeeded"}},"version":1}],"inventory":{"entries":[{"id":"default_db__Secret","v":"v1"},{"id":"default_db__ConfigMap","v":"v1"},{"id":"default_db_apps_Deployment","v":"v1"}]},"lastAttemptedConfigDigest":"sha256:a20ddcc550df00062522faa3ff19b09ff7edde7b4abad541cfe47e670f7713fd","lastAttemptedGeneration":1,"lastAttemptedReleaseAction":"install","lastAttemptedReleaseActionDuration":"1.323649398s","lastAttemptedRevision":"1.0.0","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedCommonMetadataDigest":"sha256:3ad15d481a7463f2d539a849d08b2a9a8169a593a4e9ab44dc581069089ca2d6","observedGeneration":1,"observedPostRenderersDigest":"sha256:fcad64912f7e0ac72dc4b8ca1f7bd959263be2ad798d3b76a19756bffac88ad9","storageNamespace":"default"},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"releases","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:chart":{"f:spec":{"f:chart":{},"f:sourceRef":{"f:kind":{},"f:name":{},"f:namespace":{}}}},"f:commonMetadata":{"f:labels":{"f:team":{}}},"f:driftDetection":{"f:mode":{}},"f:install":{"f:disableWait":{}},"f:interval":{},"f:postRenderers":{},"f:rollback":{"f:disableWait":{}},"f:test":{"f:enable":{}},"f:upgrade":{"f:disableWait":{}},"f:values":{"f:10":{".":{},"f:9":{},"f:B":{},"f:a":{}},"f:numbers":{},"f:texts":{}},"f:valuesFrom":{}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:09Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"helm-controller","operation":"Update","time":"2026-12-31T09:57:09Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:43Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:helmChart":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAttemptedConfigDigest":{},"f:lastAttemptedGeneration":{},"f:lastAttemptedReleaseAction":{},"f:lastAttemptedReleaseActionDuration":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedCommonMetadataDigest":{},"f:observedGeneration":{},"f:observedPostRenderersDigest":{},"f:storageNamespace":{}}},"manager":"helm-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:44Z"}],"name":"db","namespace":"default"}}'
  - '{"apiVersion":"helm.toolkit.fluxcd.io/v2","kind":"HelmRelease","spec":{"chart":{"spec":{"chart":"./app","reconcileStrategy":"ChartVersion","sourceRef":{"kind":"GitRepository","name":"charts","namespace":"flux-system"},"version":"*"}},"install":{"disableWait":true},"interval":"1h","rollback":{"disableWait":true},"upgrade":{"disableWait":true,"remediation":{"remediateLastFailure":true}},"values":{"extra":[]}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:13Z","message":"Helm install succeeded for release default/failed.v1 with chart app@1.0.0","observedGeneration":1,"reason":"InstallSucceeded","status":"True","type":"Ready"},{"lastTransitionTime":"2026-12-31T09:57:13Z","message":"Helm install succeeded for release default/failed.v1 with chart app@1.0.0","observedGeneration":1,"reason":"InstallSucceeded","status":"True","type":"Released"}],"helmChart":"flux-system/default-failed","history":[{"action":"install","apiVersion":"v2","chartName":"app","chartVersion":"1.0.0","configDigest":"sha256:e5701ba3c04ac92980d9617511c40868c1af1c75de6b9cf5b3561ab658879cef","digest":"sha256:a0029bc2beff71e8b38be7ab44fe102bbd23eb8f42eb0d2ee8ebe41d41d6a8de","firstDeployed":"2026-12-31T09:57:12Z","lastDeployed":"2026-12-31T09:57:12Z","name":"failed","namespace":"default","status":"deployed","version":1}],"inventory":{"entries":[{"id":"default_failed__ConfigMap","v":"v1"}]},"lastAttemptedConfigDigest":"sha256:e5701ba3c04ac92980d9617511c40868c1af1c75de6b9cf5b3561ab658879cef","lastAttemptedGeneration":1,"lastAttemptedReleaseAction":"install","lastAttemptedReleaseActionDuration":"1.143279734s","lastAttemptedRevision":"1.0.0","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":1,"storageNamespace":"default"},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"releases","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:chart":{"f:spec":{"f:chart":{},"f:sourceRef":{"f:kind":{},"f:name":{},"f:namespace":{}}}},"f:install":{"f:disableWait":{}},"f:interval":{},"f:rollback":{"f:disableWait":{}},"f:upgrade":{"f:disableWait":{},"f:remediation":{"f:remediateLastFailure":{}}},"f:values":{"f:extra":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:09Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"helm-controller","operation":"Update","time":"2026-12-31T09:57:09Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:helmChart":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAttemptedConfigDigest":{},"f:lastAttemptedGeneration":{},"f:lastAttemptedReleaseAction":{},"f:lastAttemptedReleaseActionDuration":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{},"f:storageNamespace":{}}},"manager":"helm-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:43Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:43Z"}],"name":"failed","namespace":"default"}}'
  - '{"apiVersion":"helm.toolkit.fluxcd.io/v2","kind":"HelmRelease","spec":{"chartRef":{"kind":"OCIRepository","name":"packed","namespace":"flux-system"},"install":{"disableWait":true},"interval":"1h","rollback":{"disableWait":true},"upgrade":{"disableWait":true},"values":{"text":"step 1"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:33Z","message":"Helm upgrade succeeded for release default/packed.v2 with chart app@1.0.0+<short chart digest>","observedGeneration":2,"reason":"UpgradeSucceeded","status":"True","type":"Ready"},{"lastTransitionTime":"2026-12-31T09:57:33Z","message":"Helm upgrade succeeded for release default/packed.v2 with chart app@1.0.0+<short chart digest>","observedGeneration":2,"reason":"UpgradeSucceeded","status":"True","type":"Released"}],"history":[{"action":"upgrade","apiVersion":"v2","chartName":"app","chartVersion":"1.0.0+<short chart digest>","configDigest":"sha256:a5cd2eb6ef9a8f0156e91e61cc23a53796b8be889c655c2924de67881670d423","digest":"sha256:81b3734f834128f3fcddd4c65aca05d0b68c873d18fe7cc7f5f537714fb2fb8f","firstDeployed":"2026-12-31T09:57:12Z","lastDeployed":"2026-12-31T09:57:32Z","name":"packed","namespace":"default","ociDigest":"sha256:<chart digest>","status":"deployed","version":2},{"apiVersion":"v2","chartName":"app","chartVersion":"1.0.0+<short chart digest>","configDigest":"sha256:c0768bf57a300a88da6a81f6569016231d29aa83ec7d00258402bbb9e0a4a00b","digest":"sha256:fc7d72e723ffd20bf3319d8f93fe9fddb23a78d8b45f72b1f747f7d1d7b8a430","firstDeployed":"2026-12-31T09:57:12Z","lastDeployed":"2026-12-31T09:57:12Z","name":"packed","namespace":"default","ociDigest":"sha256:<chart digest>","status":"superseded","version":1}],"inventory":{"entries":[{"id":"default_packed__ConfigMap","v":"v1"}]},"lastAttemptedConfigDigest":"sha256:a5cd2eb6ef9a8f0156e91e61cc23a53796b8be889c655c2924de67881670d423","lastAttemptedGeneration":2,"lastAttemptedReleaseAction":"upgrade","lastAttemptedReleaseActionDuration":"1.409411073s","lastAttemptedRevision":"1.0.0+<short chart digest>","lastAttemptedRevisionDigest":"sha256:<chart digest>","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":2,"storageNamespace":"default"},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"releases","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:chartRef":{"f:kind":{},"f:name":{},"f:namespace":{}},"f:install":{"f:disableWait":{}},"f:interval":{},"f:rollback":{"f:disableWait":{}},"f:upgrade":{"f:disableWait":{}},"f:values":{"f:text":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:31Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"helm-controller","operation":"Update","time":"2026-12-31T09:57:09Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAttemptedConfigDigest":{},"f:lastAttemptedGeneration":{},"f:lastAttemptedReleaseAction":{},"f:lastAttemptedReleaseActionDuration":{},"f:lastAttemptedRevision":{},"f:lastAttemptedRevisionDigest":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{},"f:storageNamespace":{}}},"manager":"helm-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:43Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:43Z"}],"name":"packed","namespace":"default"}}'
  - '{"apiVersion":"helm.toolkit.fluxcd.io/v2","kind":"HelmRelease","spec":{"chart":{"spec":{"chart":"./app","reconcileStrategy":"ChartVersion","sourceRef":{"kind":"GitRepository","name":"charts","namespace":"flux-system"},"version":"*"}},"install":{"disableWait":true},"interval":"1h","rollback":{"disableWait":true},"upgrade":{"disableWait":true},"values":{"image":"web:1","text":"step 1"}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:34Z","message":"Helm upgrade succeeded for release default/rolled.v2 with chart app@1.0.0","observedGeneration":2,"reason":"UpgradeSucceeded","status":"True","type":"Ready"},{"lastTransitionTime":"2026-12-31T09:57:34Z","message":"Helm upgrade succeeded for release default/rolled.v2 with chart app@1.0.0","observedGeneration":2,"reason":"UpgradeSucceeded","status":"True","type":"Released"}],"helmChart":"flux-system/default-rolled","history":[{"action":"upgrade","apiVersion":"v2","chartName":"app","chartVersion":"1.0.0","configDigest":"sha256:b548cb1b6703af694d886ad112ac14e47d1e1af911e8e1f788fcf4331d46576e","digest":"sha256:84c52299d105f9e668a630acddd93986fe41274906c224f4792e6c609d34aab4","firstDeployed":"2026-12-31T09:57:13Z","lastDeployed":"2026-12-31T09:57:32Z","name":"rolled","namespace":"default","status":"deployed","version":2},{"apiVersion":"v2","chartName":"app","chartVersion":"1.0.0","configDigest":"sha256:953f953214107854f69fed0d2183b3e1c28b4f14bab97b429d9e880b53d9a727","digest":"sha256:80f39efcec5df52fdd3028f3ce7123910e4f959ccfa4ed68ba6ba9f80238ef60","firstDeployed":"2026-12-31T09:57:13Z","lastDeployed":"2026-12-31T09:57:13Z","name":"rolled","namespace":"default","status":"superseded","version":1}],"inventory":{"entries":[{"id":"default_rolled__ConfigMap","v":"v1"},{"id":"default_rolled_apps_Deployment","v":"v1"}]},"lastAttemptedConfigDigest":"sha256:b548cb1b6703af694d886ad112ac14e47d1e1af911e8e1f788fcf4331d46576e","lastAttemptedGeneration":2,"lastAttemptedReleaseAction":"upgrade","lastAttemptedReleaseActionDuration":"1.791291235s","lastAttemptedRevision":"1.0.0","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":2,"storageNamespace":"default"},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"releases","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:chart":{"f:spec":{"f:chart":{},"f:sourceRef":{"f:kind":{},"f:name":{},"f:namespace":{}}}},"f:install":{"f:disableWait":{}},"f:interval":{},"f:rollback":{"f:disableWait":{}},"f:upgrade":{"f:disableWait":{}},"f:values":{"f:image":{},"f:text":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:31Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"helm-controller","operation":"Update","time":"2026-12-31T09:57:09Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:43Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:helmChart":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAttemptedConfigDigest":{},"f:lastAttemptedGeneration":{},"f:lastAttemptedReleaseAction":{},"f:lastAttemptedReleaseActionDuration":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{},"f:storageNamespace":{}}},"manager":"helm-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:44Z"}],"name":"rolled","namespace":"default"}}'
  - '{"apiVersion":"helm.toolkit.fluxcd.io/v2","kind":"HelmRelease","spec":{"chart":{"spec":{"chart":"./app","reconcileStrategy":"ChartVersion","sourceRef":{"kind":"GitRepository","name":"charts","namespace":"flux-system"},"valuesFiles":["app/values.yaml","prod.yaml"],"version":"1.x"}},"install":{"disableWait":true},"interval":"1h","rollback":{"disableWait":true},"upgrade":{"disableWait":true},"values":{"10":{"9":[],"B":{},"a":[[true]]},"numbers":[1000000,1.5,1234567.5,0.00001,4611686018427388000],"texts":["","on","1:30","2027-01-05","*","a: b","<&>","é\t😀","two\nlines\n","a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line a long line"]}},"status":{"conditions":[{"lastTransitionTime":"2026-12-31T09:57:33Z","message":"Helm upgrade succeeded for release default/untouched.v2 with chart app@1.0.0+2","observedGeneration":2,"reason":"UpgradeSucceeded","status":"True","type":"Ready"},{"lastTransitionTime":"2026-12-31T09:57:33Z","message":"Helm upgrade succeeded for release default/untouched.v2 with chart app@1.0.0+2","observedGeneration":2,"reason":"UpgradeSucceeded","status":"True","type":"Released"}],"helmChart":"flux-system/default-untouched","history":[{"action":"upgrade","apiVersion":"v2","chartName":"app","chartVersion":"1.0.0+2","configDigest":"sha256:1aca279b645417bd33d9e7b2601ef2e3e92733d98caefd53d56a83b4ba747c47","digest":"sha256:b3d7e4686709c56e462d705bedb36ee6c82d3a500217e8dc0f96f7f813b75ccd","firstDeployed":"2026-12-31T09:57:13Z","lastDeployed":"2026-12-31T09:57:33Z","name":"untouched","namespace":"default","status":"deployed","version":2},{"apiVersion":"v2","chartName":"app","chartVersion":"1.0.0+1","configDigest":"sha256:1aca279b645417bd33d9e7b2601ef2e3e92733d98caefd53d56a83b4ba747c47","digest":"sha256:6fb5501d8b49c456a13a48813be322c5c95b07cbeb95ead564eef62c5577574c","firstDeployed":"2026-12-31T09:57:13Z","lastDeployed":"2026-12-31T09:57:13Z","name":"untouched","namespace":"default","status":"superseded","version":1}],"inventory":{"entries":[{"id":"default_untouched__ConfigMap","v":"v1"}]},"lastAttemptedConfigDigest":"sha256:1aca279b645417bd33d9e7b2601ef2e3e92733d98caefd53d56a83b4ba747c47","lastAttemptedGeneration":2,"lastAttemptedReleaseAction":"upgrade","lastAttemptedReleaseActionDuration":"1.21700433s","lastAttemptedRevision":"1.0.0+2","lastHandledReconcileAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f","observedGeneration":2,"storageNamespace":"default"},"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"35b56b26-aa2e-443b-a3aa-32c9342c3a9f"},"finalizers":["finalizers.fluxcd.io"],"labels":{"kustomize.toolkit.fluxcd.io/name":"releases","kustomize.toolkit.fluxcd.io/namespace":"flux-system"},"managedFields":[{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:labels":{"f:kustomize.toolkit.fluxcd.io/name":{},"f:kustomize.toolkit.fluxcd.io/namespace":{}}},"f:spec":{"f:chart":{"f:spec":{"f:chart":{},"f:sourceRef":{"f:kind":{},"f:name":{},"f:namespace":{}},"f:valuesFiles":{},"f:version":{}}},"f:install":{"f:disableWait":{}},"f:interval":{},"f:rollback":{"f:disableWait":{}},"f:upgrade":{"f:disableWait":{}},"f:values":{"f:10":{".":{},"f:9":{},"f:B":{},"f:a":{}},"f:numbers":{},"f:texts":{}}}},"manager":"kustomize-controller","operation":"Apply","time":"2026-12-31T09:57:31Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:finalizers":{".":{},"v:\"finalizers.fluxcd.io\"":{}}}},"manager":"helm-controller","operation":"Update","time":"2026-12-31T09:57:10Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{".":{},"f:reconcile.fluxcd.io/requestedAt":{}}}},"manager":"unknown","operation":"Update","time":"2026-12-31T09:57:43Z"},{"apiVersion":"helm.toolkit.fluxcd.io/v2","fieldsType":"FieldsV1","fieldsV1":{"f:status":{"f:conditions":{},"f:helmChart":{},"f:history":{},"f:inventory":{".":{},"f:entries":{}},"f:lastAttemptedConfigDigest":{},"f:lastAttemptedGeneration":{},"f:lastAttemptedReleaseAction":{},"f:lastAttemptedReleaseActionDuration":{},"f:lastAttemptedRevision":{},"f:lastHandledReconcileAt":{},"f:observedGeneration":{},"f:storageNamespace":{}}},"manager":"helm-controller","operation":"Update","subresource":"status","time":"2026-12-31T09:57:44Z"}],"name":"untouched","namespace":"default"}}'
