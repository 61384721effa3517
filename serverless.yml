# The one definition of Fairlead's functions, queues, table and bucket. `fairlead deploy` makes it a CloudFormation
# stack, and `fairlead up` wires the local runtime from it.
service: fairlead
configValidationMode: error
plugins: [./infra/aws/osls-plugin.ts]

params:
  default:
    repo: unset
    branch: main
    path: ./fleet
    concurrency: "200"
    # For failing clusters, beside the above. `fairlead deploy` makes it a quarter of that.
    retryConcurrency: "50"
    logRetention: "30"
    # `vpc` puts the functions that reach other hosts into the subnets and security groups, which are lists with
    # commas.
    network: public
    subnets: none
    securityGroups: none
    # With `none`, infra/aws/osls-plugin.ts takes the HTTP API out of the template.
    webhook: public

custom:
  secrets: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:fairlead/${sls:stage}/
  network:
    public: { vpc: false }
    vpc:
      vpc:
        subnetIds: { "Fn::Split": [",", "${param:subnets}"] }
        securityGroupIds: { "Fn::Split": [",", "${param:securityGroups}"] }

provider:
  name: aws
  runtime: nodejs24.x
  architecture: x86_64
  versionFunctions: false
  deploymentMethod: direct
  logRetentionInDays: ${param:logRetention}
  logs:
    lambda: { logFormat: JSON, applicationLogLevel: INFO, systemLogLevel: WARN }
  environment:
    FAIRLEAD_TABLE: { Ref: Table }
    FAIRLEAD_BUCKET: { Ref: Bucket }
    FAIRLEAD_FETCH_QUEUE: { Ref: FetchQueue }
    FAIRLEAD_FETCH_RETRY_QUEUE: { Ref: FetchRetryQueue }
    FAIRLEAD_PLAN_QUEUE: { Ref: PlanQueue }
    FAIRLEAD_APPLY_QUEUE: { Ref: ApplyQueue }
    FAIRLEAD_APPLY_RETRY_QUEUE: { Ref: ApplyRetryQueue }
    FAIRLEAD_NOTIFY_QUEUE: { Ref: NotifyQueue }
    FAIRLEAD_SECRETS_PREFIX: fairlead/${sls:stage}/
    # The period of the schedule below. Every other delay is derived from it.
    FAIRLEAD_TICK: 1m
    # What the functions may sign in to EKS, ECR and S3 as. `fairlead up` states its --cloud-identity.
    FAIRLEAD_CLOUD_IDENTITY: aws

package:
  individually: true
  excludeDevDependencies: false
  patterns: ["!**"]

layers:
  tools:
    name: fairlead-${sls:stage}-tools
    description: helm and kustomize
    path: .build/layer
    package: { patterns: [bin/**] }

# fetch, plan, apply and notify send messages to each other and to themselves, which Lambda would cut off as a loop.
# A chain ends by itself, since a message for a key that is not due is dropped. They take one message at a time, so
# that no cluster or remote waits behind another. Those whose last run failed come through a retry queue, which has
# fewer workers.
functions:
  webhook:
    description: Verifies a push or a call to a Receiver, and wakes what it names
    handler: .build/functions/webhook/index.handler
    package: { patterns: [.build/functions/webhook/**] }
    role: WebhookRole
    memorySize: 512
    timeout: 10
    events:
      - httpApi: { method: POST, path: /webhook }
      # As in Flux, a Receiver takes any method.
      - httpApi: { method: "*", path: "/hook/{digest}" }

  schedule:
    description: Enqueues whatever is due
    handler: .build/functions/schedule/index.handler
    package: { patterns: [.build/functions/schedule/**] }
    role: ScheduleRole
    # For its share of a processor: in an outage it counts on every key.
    memorySize: 1024
    timeout: 50
    environment:
      FAIRLEAD_STACK: fairlead-${sls:stage}
    events:
      - schedule: rate(1 minute)

  fetch:
    description: Checks one mirror's remote and stores what moved
    handler: .build/functions/fetch/index.handler
    package: { patterns: [.build/functions/fetch/**] }
    role: FetchRole
    vpc: ${self:custom.network.${param:network}.vpc}
    memorySize: 1769
    timeout: 300
    ephemeralStorageSize: 2048
    recursiveLoop: Allow
    environment:
      # For `fairlead doctor --deep`, which has it try the route there.
      FAIRLEAD_REPO: ${param:repo}
    events:
      - sqs:
          arn: { "Fn::GetAtt": [FetchQueue, Arn] }
          batchSize: 1
          maximumConcurrency: 20
          functionResponseType: ReportBatchItemFailures
      - sqs:
          arn: { "Fn::GetAtt": [FetchRetryQueue, Arn] }
          batchSize: 1
          maximumConcurrency: 5
          functionResponseType: ReportBatchItemFailures

  plan:
    description: Gives each cluster its assignment
    handler: .build/functions/plan/index.handler
    package: { patterns: [.build/functions/plan/**] }
    role: PlanRole
    memorySize: 1769
    timeout: 300
    recursiveLoop: Allow
    environment:
      FAIRLEAD_REPO: ${param:repo}
      FAIRLEAD_BRANCH: ${param:branch}
      FAIRLEAD_PATH: ${param:path}
    events:
      - sqs:
          arn: { "Fn::GetAtt": [PlanQueue, Arn] }
          batchSize: 1
          maximumConcurrency: 2
          functionResponseType: ReportBatchItemFailures

  apply:
    description: Brings one cluster to its assignment
    handler: .build/functions/apply/index.handler
    package: { patterns: [.build/functions/apply/**] }
    role: ApplyRole
    vpc: ${self:custom.network.${param:network}.vpc}
    memorySize: 1880
    timeout: 900
    # Eight units run at once, and each may write out a source of 256 MiB in 100,000 files.
    ephemeralStorageSize: 10240
    recursiveLoop: Allow
    layers: [{ Ref: ToolsLambdaLayer }]
    environment:
      FAIRLEAD_TOOLS: /opt/bin
    events:
      - sqs:
          arn: { "Fn::GetAtt": [ApplyQueue, Arn] }
          batchSize: 1
          maximumConcurrency: ${param:concurrency}
          functionResponseType: ReportBatchItemFailures
      - sqs:
          arn: { "Fn::GetAtt": [ApplyRetryQueue, Arn] }
          batchSize: 1
          maximumConcurrency: ${param:retryConcurrency}
          functionResponseType: ReportBatchItemFailures

  notify:
    description: Sends what waits for one Provider
    handler: .build/functions/notify/index.handler
    package: { patterns: [.build/functions/notify/**] }
    role: NotifyRole
    vpc: ${self:custom.network.${param:network}.vpc}
    memorySize: 512
    timeout: 120
    recursiveLoop: Allow
    events:
      - sqs:
          arn: { "Fn::GetAtt": [NotifyQueue, Arn] }
          batchSize: 1
          maximumConcurrency: 20
          functionResponseType: ReportBatchItemFailures

  redrive:
    description: Records dead letters and sets their slow retry
    handler: .build/functions/redrive/index.handler
    package: { patterns: [.build/functions/redrive/**] }
    role: RedriveRole
    memorySize: 256
    timeout: 30
    events:
      - sqs:
          arn: { "Fn::GetAtt": [FetchDeadLetters, Arn] }
          batchSize: 10
          maximumConcurrency: 2
          functionResponseType: ReportBatchItemFailures
      - sqs:
          arn: { "Fn::GetAtt": [PlanDeadLetters, Arn] }
          batchSize: 10
          maximumConcurrency: 2
          functionResponseType: ReportBatchItemFailures
      - sqs:
          arn: { "Fn::GetAtt": [ApplyDeadLetters, Arn] }
          batchSize: 10
          maximumConcurrency: 2
          functionResponseType: ReportBatchItemFailures
      - sqs:
          arn: { "Fn::GetAtt": [NotifyDeadLetters, Arn] }
          batchSize: 10
          maximumConcurrency: 2
          functionResponseType: ReportBatchItemFailures

  collect:
    description: Deletes unused snapshots and old builds
    handler: .build/functions/collect/index.handler
    package: { patterns: [.build/functions/collect/**] }
    role: CollectRole
    memorySize: 1024
    timeout: 900
    events:
      - schedule: rate(1 day)

resources:
  - ${file(infra/aws/roles.yml)}
  - ${file(infra/aws/monitoring.yml)}
  - extensions:
      # Anyone can call the webhook. This keeps a flood from using up the account's concurrency.
      HttpApiStage:
        Properties:
          DefaultRouteSettings: { DetailedMetricsEnabled: false, ThrottlingRateLimit: 50, ThrottlingBurstLimit: 100 }
  - Resources:
      Table:
        Type: AWS::DynamoDB::Table
        DeletionPolicy: RetainExceptOnCreate
        UpdateReplacePolicy: Retain
        Properties:
          TableName: fairlead-${sls:stage}
          BillingMode: PAY_PER_REQUEST
          DeletionProtectionEnabled: true
          SSESpecification: { SSEEnabled: true }
          PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
          AttributeDefinitions:
            - { AttributeName: pk, AttributeType: S }
            - { AttributeName: sk, AttributeType: S }
            - { AttributeName: dueShard, AttributeType: S }
            - { AttributeName: dueAt, AttributeType: "N" }
          KeySchema:
            - { AttributeName: pk, KeyType: HASH }
            - { AttributeName: sk, KeyType: RANGE }
          GlobalSecondaryIndexes:
            - IndexName: due
              KeySchema:
                - { AttributeName: dueShard, KeyType: HASH }
                - { AttributeName: dueAt, KeyType: RANGE }
              Projection: { ProjectionType: KEYS_ONLY }
      # Encrypts the secret text that the table holds, which is unreadable without it.
      SealingKey:
        Type: AWS::SecretsManager::Secret
        DeletionPolicy: RetainExceptOnCreate
        UpdateReplacePolicy: Retain
        Properties:
          Name: fairlead/${sls:stage}/sealing-key
          # Changing these settings generates a new key.
          GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }
      # Encrypts the source URLs that hold secret text. It is apart because `fetch` needs it.
      MirrorKey:
        Type: AWS::SecretsManager::Secret
        DeletionPolicy: RetainExceptOnCreate
        UpdateReplacePolicy: Retain
        Properties:
          Name: fairlead/${sls:stage}/mirror-key
          GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }
      # Hides the Receivers' paths and tokens. It is apart because `webhook` needs it.
      WebhookKey:
        Type: AWS::SecretsManager::Secret
        DeletionPolicy: RetainExceptOnCreate
        UpdateReplacePolicy: Retain
        Properties:
          Name: fairlead/${sls:stage}/webhook-key
          GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }
      Bucket:
        Type: AWS::S3::Bucket
        Properties:
          BucketEncryption:
            ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }]
          OwnershipControls: { Rules: [{ ObjectOwnership: BucketOwnerEnforced }] }
          PublicAccessBlockConfiguration:
            { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
          LifecycleConfiguration:
            # A rule of age would delete snapshots that are still in use, so `collect` does the rest.
            Rules: [{ Status: Enabled, AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 } }]
      BucketPolicy:
        Type: AWS::S3::BucketPolicy
        Properties:
          Bucket: { Ref: Bucket }
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Deny
                Principal: "*"
                Action: "s3:*"
                Resource: [{ "Fn::GetAtt": [Bucket, Arn] }, { "Fn::Sub": "${Bucket.Arn}/*" }]
                Condition: { Bool: { "aws:SecureTransport": "false" } }
      FetchQueue:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: fairlead-${sls:stage}-fetch
          VisibilityTimeout: 360
          SqsManagedSseEnabled: true
          RedrivePolicy: { deadLetterTargetArn: { "Fn::GetAtt": [FetchDeadLetters, Arn] }, maxReceiveCount: 4 }
      FetchRetryQueue:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: fairlead-${sls:stage}-fetch-retry
          VisibilityTimeout: 360
          SqsManagedSseEnabled: true
          RedrivePolicy: { deadLetterTargetArn: { "Fn::GetAtt": [FetchDeadLetters, Arn] }, maxReceiveCount: 4 }
      FetchDeadLetters:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: fairlead-${sls:stage}-fetch-dead
          VisibilityTimeout: 60
          MessageRetentionPeriod: 1209600
          SqsManagedSseEnabled: true
      PlanQueue:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: fairlead-${sls:stage}-plan
          VisibilityTimeout: 360
          SqsManagedSseEnabled: true
          RedrivePolicy: { deadLetterTargetArn: { "Fn::GetAtt": [PlanDeadLetters, Arn] }, maxReceiveCount: 4 }
      PlanDeadLetters:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: fairlead-${sls:stage}-plan-dead
          VisibilityTimeout: 60
          MessageRetentionPeriod: 1209600
          SqsManagedSseEnabled: true
      ApplyQueue:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: fairlead-${sls:stage}-apply
          VisibilityTimeout: 960
          SqsManagedSseEnabled: true
          RedrivePolicy: { deadLetterTargetArn: { "Fn::GetAtt": [ApplyDeadLetters, Arn] }, maxReceiveCount: 4 }
      ApplyRetryQueue:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: fairlead-${sls:stage}-apply-retry
          VisibilityTimeout: 960
          SqsManagedSseEnabled: true
          RedrivePolicy: { deadLetterTargetArn: { "Fn::GetAtt": [ApplyDeadLetters, Arn] }, maxReceiveCount: 4 }
      ApplyDeadLetters:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: fairlead-${sls:stage}-apply-dead
          VisibilityTimeout: 60
          MessageRetentionPeriod: 1209600
          SqsManagedSseEnabled: true
      NotifyQueue:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: fairlead-${sls:stage}-notify
          VisibilityTimeout: 180
          SqsManagedSseEnabled: true
          RedrivePolicy: { deadLetterTargetArn: { "Fn::GetAtt": [NotifyDeadLetters, Arn] }, maxReceiveCount: 4 }
      NotifyDeadLetters:
        Type: AWS::SQS::Queue
        Properties:
          QueueName: fairlead-${sls:stage}-notify-dead
          VisibilityTimeout: 60
          MessageRetentionPeriod: 1209600
          SqsManagedSseEnabled: true
    Outputs:
      WebhookUrl: { Value: { "Fn::Sub": "${HttpApi.ApiEndpoint}/webhook" } }
      ApplyRoleArn: { Value: { "Fn::GetAtt": [ApplyRole, Arn] } }
      BucketName: { Value: { Ref: Bucket } }
      # The next `fairlead deploy` keeps these unless it is given others.
      Repo: { Value: "${param:repo}" }
      Branch: { Value: "${param:branch}" }
      Path: { Value: "${param:path}" }
      Concurrency: { Value: "${param:concurrency}" }
      LogRetention: { Value: "${param:logRetention}" }
      Subnets: { Value: "${param:subnets}" }
      SecurityGroups: { Value: "${param:securityGroups}" }
      Webhook: { Value: "${param:webhook}" }
