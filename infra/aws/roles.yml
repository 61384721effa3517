# A role for each function of serverless.yml, with what that function needs and no more. The local runtime refuses any
# call that these statements do not allow, so a missing permission fails a test. docs/trust-model.md gives the reasons.
Resources:
  WebhookRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: &lambda
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: [sts:AssumeRole], Principal: { Service: lambda.amazonaws.com } }]
      Policies:
        - PolicyName: fairlead
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - &logs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: [{ "Fn::GetAtt": [WebhookLogGroup, Arn] }]
              - Effect: Allow
                Action: [dynamodb:Query]
                Resource: &table [{ "Fn::GetAtt": [Table, Arn] }]
                Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [mirrors, hook/*] } }
              # For a Receiver that names units. Of these records, a pass reads only which units to check.
              - Effect: Allow
                Action: [dynamodb:PutItem]
                Resource: *table
                Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [hook-calls/*] } }
              # Reading and waking a key. IAM has no condition on the sort key, so only the attributes keep these two from
              # the records beside it: neither may touch a record's content, nor the second its `format`.
              - &read-key
                Effect: Allow
                Action: [dynamodb:GetItem]
                Resource: *table
                Condition:
                  "ForAllValues:StringLike":
                    "dynamodb:LeadingKeys": [mirror/*, cluster/*]
                    "dynamodb:Attributes":
                      &key-fields [
                        pk,
                        sk,
                        format,
                        dueAt,
                        wakes,
                        handled,
                        leaseToken,
                        leaseUntil,
                        failure,
                        retryMessage,
                        hung,
                        deaths,
                        crashes,
                        missed,
                      ]
                  StringEqualsIfExists: &only-named
                    "dynamodb:Select": [SPECIFIC_ATTRIBUTES]
              - &wake
                Effect: Allow
                Action: [dynamodb:UpdateItem]
                Resource: *table
                Condition:
                  "ForAllValues:StringLike":
                    "dynamodb:LeadingKeys": [mirror/*, cluster/*]
                    "dynamodb:Attributes": &waking [pk, sk, wakes, dueAt, dueShard, retryMessage, crashes]
                  StringEqualsIfExists: &only-updated
                    "dynamodb:ReturnValues": [NONE, UPDATED_NEW]
              - Effect: Allow
                Action: [sqs:SendMessage]
                Resource: &fetch-queues [{ "Fn::GetAtt": [FetchQueue, Arn] }, { "Fn::GetAtt": [FetchRetryQueue, Arn] }]
              - Effect: Allow
                Action: [sqs:SendMessage]
                Resource: [{ "Fn::GetAtt": [ApplyQueue, Arn] }, { "Fn::GetAtt": [ApplyRetryQueue, Arn] }]
              - Effect: Allow
                Action: [secretsmanager:GetSecretValue]
                Resource:
                  - "Fn::Sub": ${self:custom.secrets}webhook*

  ScheduleRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: fairlead
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { <<: *logs, Resource: [{ "Fn::GetAtt": [ScheduleLogGroup, Arn] }] }
              - &due { Effect: Allow, Action: [dynamodb:Query], Resource: [{ "Fn::Sub": "${Table.Arn}/index/due" }] }
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: *table
                Condition:
                  { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [plan, fleet, dead-letters, failing] } }
              - <<: *wake
                Condition:
                  "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [plan], "dynamodb:Attributes": *waking }
                  StringEqualsIfExists: *only-updated
              - &read-any-key
                <<: *read-key
                Condition:
                  "ForAllValues:StringLike":
                    "dynamodb:LeadingKeys": &any-key [plan, mirror/*, cluster/*, recipient/*]
                    "dynamodb:Attributes": *key-fields
                  StringEqualsIfExists: *only-named
              - <<: *wake
                Condition:
                  "ForAllValues:StringLike":
                    { "dynamodb:LeadingKeys": *any-key, "dynamodb:Attributes": [pk, sk, dueAt, missed] }
                  StringEqualsIfExists: *only-updated
              - &send
                Effect: Allow
                Action: [sqs:SendMessage]
                Resource:
                  - { "Fn::GetAtt": [FetchQueue, Arn] }
                  - { "Fn::GetAtt": [FetchRetryQueue, Arn] }
                  - { "Fn::GetAtt": [PlanQueue, Arn] }
                  - { "Fn::GetAtt": [ApplyQueue, Arn] }
                  - { "Fn::GetAtt": [ApplyRetryQueue, Arn] }
              - &send-notify {
                  Effect: Allow,
                  Action: [sqs:SendMessage],
                  Resource: [{ "Fn::GetAtt": [NotifyQueue, Arn] }],
                }

  FetchRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: fairlead
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { <<: *logs, Resource: [{ "Fn::GetAtt": [FetchLogGroup, Arn] }] }
              # Lambda manages a VPC's network interfaces with the role, and removes them up to 20 minutes after the
              # function has left, so the role has these rights with or without a VPC. The function's own code does not.
              - &network
                Effect: Allow
                Action:
                  - ec2:CreateNetworkInterface
                  - ec2:DescribeNetworkInterfaces
                  - ec2:DescribeSubnets
                  - ec2:DeleteNetworkInterface
                  - ec2:AssignPrivateIpAddresses
                  - ec2:UnassignPrivateIpAddresses
                Resource: ["*"]
              - &no-network-changes
                Effect: Deny
                Action: ["ec2:*"]
                Resource: ["*"]
                Condition: { ArnLike: { "lambda:SourceFunctionArn": ["arn:*:lambda:*:*:function:*"] } }
              - &consume
                Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: *fetch-queues
              - *send
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *table
                Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [mirror/*, mirrors] } }
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem]
                Resource: *table
                Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [dead-letters, quarantine] } }
              - <<: *wake
                Condition:
                  "ForAllValues:StringLike":
                    { "dynamodb:LeadingKeys": [plan, cluster/*], "dynamodb:Attributes": *waking }
                  StringEqualsIfExists: *only-updated
              - <<: *read-key
                Condition:
                  "ForAllValues:StringLike":
                    { "dynamodb:LeadingKeys": [plan, cluster/*], "dynamodb:Attributes": *key-fields }
                  StringEqualsIfExists: *only-named
              # Without this, a missing object would look like a refusal.
              - &list { Effect: Allow, Action: [s3:ListBucket], Resource: [{ "Fn::GetAtt": [Bucket, Arn] }] }
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: &snapshots [{ "Fn::Sub": "${Bucket.Arn}/snapshots/*" }]
              - Effect: Allow
                Action: [secretsmanager:GetSecretValue]
                Resource:
                  - "Fn::Sub": ${self:custom.secrets}sources/*
                  - "Fn::Sub": ${self:custom.secrets}mirror-key-??????
              # For sources with `provider: aws`. The fleet's Settings say which may use it, and for what.
              - { Effect: Allow, Action: [ecr:GetAuthorizationToken], Resource: ["*"] }
              - Effect: Allow
                Action: [ecr:BatchGetImage, ecr:GetDownloadUrlForLayer, ecr:BatchCheckLayerAvailability, ecr:ListImages]
                Resource:
                  - "Fn::Sub": arn:${AWS::Partition}:ecr:*:*:repository/*

  PlanRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: fairlead
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { <<: *logs, Resource: [{ "Fn::GetAtt": [PlanLogGroup, Arn] }] }
              - { <<: *consume, Resource: [{ "Fn::GetAtt": [PlanQueue, Arn] }] }
              - *send
              - *due
              - &whole-table
                Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *table
              - *list
              - &read-snapshots { Effect: Allow, Action: [s3:GetObject], Resource: *snapshots }
              - Effect: Allow
                Action: [secretsmanager:GetSecretValue]
                Resource:
                  - "Fn::Sub": ${self:custom.secrets}sources/flux-system/flux-system*
                  - "Fn::Sub": ${self:custom.secrets}sources/fleet-keys*

  # The only role that reaches clusters. EKS ties an access entry to the role's internal id, so the role is never
  # replaced: its name must not change, and it outlives the stack.
  ApplyRole:
    Type: AWS::IAM::Role
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      RoleName: { "Fn::Sub": "fairlead-${sls:stage}-${AWS::Region}-apply" }
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: fairlead
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { <<: *logs, Resource: [{ "Fn::GetAtt": [ApplyLogGroup, Arn] }] }
              - *network
              - *no-network-changes
              - <<: *consume
                Resource: [{ "Fn::GetAtt": [ApplyQueue, Arn] }, { "Fn::GetAtt": [ApplyRetryQueue, Arn] }]
              - *send
              - *send-notify
              - *whole-table
              - *list
              - *read-snapshots
              - {
                  Effect: Allow,
                  Action: [s3:GetObject, s3:PutObject],
                  Resource: { "Fn::Sub": "${Bucket.Arn}/builds/*" },
                }
              - Effect: Allow
                Action: [secretsmanager:GetSecretValue]
                Resource:
                  - "Fn::Sub": ${self:custom.secrets}sources/*
                  - "Fn::Sub": ${self:custom.secrets}kubeconfigs/*
                  - "Fn::Sub": ${self:custom.secrets}sealing-key-??????
                  - "Fn::Sub": ${self:custom.secrets}webhook-key-??????
                  - "Fn::Sub": ${self:custom.secrets}mirror-key-??????
              # To learn in one call which clusters have secrets of their own. IAM cannot limit it to a prefix.
              - { Effect: Allow, Action: [secretsmanager:ListSecrets], Resource: ["*"] }
              - Effect: Allow
                Action: [eks:DescribeCluster]
                Resource:
                  - "Fn::Sub": arn:${AWS::Partition}:eks:*:${AWS::AccountId}:cluster/*
              # By name, or any role that trusts this whole account could be assumed.
              - Effect: Allow
                Action: [sts:AssumeRole]
                Resource:
                  - "Fn::Sub": arn:${AWS::Partition}:iam::*:role/fairlead-*
                  - "Fn::Sub": arn:${AWS::Partition}:iam::*:role/*/fairlead-*

  NotifyRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: fairlead
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { <<: *logs, Resource: [{ "Fn::GetAtt": [NotifyLogGroup, Arn] }] }
              - *network
              - *no-network-changes
              - { <<: *consume, Resource: [{ "Fn::GetAtt": [NotifyQueue, Arn] }] }
              - *send-notify
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: *table
                Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [recipient/*] } }
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem]
                Resource: *table
                Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [dead-letters, quarantine] } }
              - Effect: Allow
                Action: [secretsmanager:GetSecretValue]
                Resource:
                  - "Fn::Sub": ${self:custom.secrets}sources/*
                  - "Fn::Sub": ${self:custom.secrets}mirror-key-??????

  RedriveRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: fairlead
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { <<: *logs, Resource: [{ "Fn::GetAtt": [RedriveLogGroup, Arn] }] }
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource:
                  - { "Fn::GetAtt": [FetchDeadLetters, Arn] }
                  - { "Fn::GetAtt": [PlanDeadLetters, Arn] }
                  - { "Fn::GetAtt": [ApplyDeadLetters, Arn] }
                  - { "Fn::GetAtt": [NotifyDeadLetters, Arn] }
              - *read-any-key
              - <<: *wake
                Condition:
                  "ForAllValues:StringLike":
                    "dynamodb:LeadingKeys": *any-key
                    "dynamodb:Attributes": [pk, sk, dueAt, deaths, crashes, retryMessage]
                  StringEqualsIfExists: *only-updated
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem]
                Resource: *table
                Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [dead-letters, quarantine] } }

  CollectRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: fairlead
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { <<: *logs, Resource: [{ "Fn::GetAtt": [CollectLogGroup, Arn] }] }
              - *due
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: *table
                Condition:
                  "ForAllValues:StringLike":
                    "dynamodb:LeadingKeys": [fleet, fleet/*, rollouts, cluster/*, history/*, mirror/*]
              - *list
              - { Effect: Allow, Action: [s3:DeleteObject], Resource: [{ "Fn::Sub": "${Bucket.Arn}/*" }] }
