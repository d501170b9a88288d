# frozen_string_literal: true

require "aws-sdk-s3"

# An S3 object as a source, for a program that already has an Aws::S3::Client.
class S3Source
  def initialize(client, bucket:, key:)
    @client = client
    @object = { bucket:, key: }
  end

  def byte_length = head.content_length

  # `if_match` makes a replaced object an error, and never a mix of two files.
  def read_range(offset, length)
    range = "bytes=#{offset}-#{offset + length - 1}"
    @client.get_object(**@object, range:, if_match: head.etag).body.read
  end

  private

  def head = @head ||= @client.head_object(@object)
end
