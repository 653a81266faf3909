/**
 * The SDK parses XML a character at a time, and nothing else runs meanwhile. Two thirds of an instance's 12 kB are
 * elements that we never read, so those are cut out first. EC2 escapes `<` in text, so a tag's value cannot pose as one.
 */
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { DescribeInstancesCommand, type DescribeInstancesCommandInput } from '@aws-sdk/client-ec2';

const unread = /<(privateDnsName|primary|tagSet|groupSet|blockDeviceMapping|metadataOptions)>.*?<\/\1>/gs;

export class TrimmedDescribeInstancesCommand extends DescribeInstancesCommand {
  constructor(input: DescribeInstancesCommandInput) {
    super(input);
    this.middlewareStack.add(
      (next) => async (args) => {
        const result = await next(args);
        const response = result.response as { body: Readable | Buffer };
        response.body = Buffer.from((await text(response.body as Readable)).replace(unread, ''));
        return result;
      },
      { step: 'deserialize', priority: 'low' },
    );
  }
}
